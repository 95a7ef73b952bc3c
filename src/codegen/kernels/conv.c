// Convolution, its transpose, and the product of many rows with a matrix: 4 pixels by 4 filters at a time.
#ifndef TERCEL_CONV_C
#define TERCEL_CONV_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "tile.c"

static void tercel_conv_sums(const tercel_conv_layer* layer, const tercel_tile* tile, const float* x,
                             const float* block, float* sums) {
  tercel_four s0 = tercel_load_four(block), s1 = s0, s2 = s0, s3 = s0;
  int32_t i, j;
  block += 4 + tile->row[TERCEL_SPAN_WEIGHTS] + tile->column[TERCEL_SPAN_WEIGHTS];
  for (i = 0; i < tile->row[TERCEL_SPAN_TAPS]; ++i) {
    for (j = 0; j < tile->column[TERCEL_SPAN_TAPS]; ++j) {
      const int32_t tap = i * layer->row_tap_input + j * layer->column_tap_input;
      const float *x0 = x + (tap + tile->input[0]), *x1 = x + (tap + tile->input[1]);
      const float *x2 = x + (tap + tile->input[2]), *x3 = x + (tap + tile->input[3]);
      const float* w = block + i * layer->row_tap_weights + j * layer->column_tap_weights;
      const float* const end = x0 + tile->column[TERCEL_SPAN_RUN];
      do {
        const tercel_four weights = tercel_load_four(w);
        s0 = tercel_add_scaled(s0, *x0++, weights);
        s1 = tercel_add_scaled(s1, *x1++, weights);
        s2 = tercel_add_scaled(s2, *x2++, weights);
        s3 = tercel_add_scaled(s3, *x3++, weights);
        w += 4;
      } while (x0 != end);
    }
  }
  tercel_store_four(sums, s0);
  tercel_store_four(sums + 4, s1);
  tercel_store_four(sums + 8, s2);
  tercel_store_four(sums + 12, s3);
}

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
static void tercel_conv(const tercel_conv_layer* layer, const float* x, const float* residual, float* y,
                        float* spare) {
  const int32_t group_channels = layer->channels / layer->groups,
                group_filters = layer->filters / layer->groups;
  const int in_place = spare && x == y;
  tercel_tile tile;
  float sums[16];
  int32_t image, filter, end;
  for (image = 0; image < layer->images; ++image, x += layer->input_size, y += layer->output_size) {
    tercel_start_output(layer, y);
    tercel_start_walk(layer, &tile);
    while (tercel_next_tile(layer, &tile)) {
      const float* block = layer->weights;
      const float* group = in_place ? spare : x;
      if (in_place) tercel_set_aside(layer, &tile, x, spare);
      for (end = group_filters; end <= layer->filters; end += group_filters, group += group_channels) {
        for (filter = end - group_filters; filter < end; filter += 4, block += layer->block_size) {
          tercel_conv_sums(layer, &tile, group, block, sums);
          tercel_finish_tile(layer, &tile, sums, filter, end - filter, residual, y);
        }
      }
    }
    if (residual) residual += layer->result_size;
  }
}

#endif
