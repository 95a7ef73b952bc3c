// The order in which a convolution takes its tiles and its blocks of filters.
#ifndef TERCEL_CONV_WALK_C
#define TERCEL_CONV_WALK_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "tile.c"

// Copies the tile's input pixels to `spare`, and makes the tile refer to them there.
static void tercel_set_aside(const tercel_conv_layer* layer, tercel_tile* tile, const float* x,
                             float* spare) {
  int32_t i;
  for (i = 0; i < 4; ++i) {
    memcpy(spare + i * layer->channels, x + tile->input[i], (size_t)layer->channels * sizeof(float));
    tile->input[i] = i * layer->channels;
  }
}

// `residual` may be null, or `y`. With `spare` room for four input pixels, a pointwise layer's `y` may be
// `x`.
TERCEL_INLINE void tercel_conv_walk(const tercel_conv_layer* layer, const float* x, const float* residual,
                                    float* y, float* spare, tercel_tile_sums find_sums, int format) {
  const int32_t group_channels = layer->channels / layer->groups,
                group_filters = layer->filters / layer->groups;
  const int in_place = spare && x == y;
  tercel_tile tile;
  float sums[16];
  int32_t image, filter, end;
  for (image = layer->images; image > 0; --image, x += layer->input_size, y += layer->output_size) {
    tercel_start_output(layer, y);
    tercel_start_walk(layer, &tile);
    while (tercel_next_tile(layer, &tile)) {
      const int32_t* block = (const int32_t*)layer->weights;
      const float* group = in_place ? spare : x;
      if (in_place) tercel_set_aside(layer, &tile, x, spare);
      for (end = group_filters; end <= layer->filters; end += group_filters, group += group_channels) {
        for (filter = end - group_filters; filter < end; filter += 4, block += layer->block_size) {
          find_sums(layer, &tile, group, block, format, sums);
          tercel_finish_tile(layer, &tile, sums, filter, end - filter, residual, y);
        }
      }
    }
    if (residual) residual += layer->result_size;
  }
}

#endif
