// The order in which a depthwise convolution takes its blocks of channels and its tiles.
#ifndef TERCEL_DEPTHWISE_WALK_C
#define TERCEL_DEPTHWISE_WALK_C

#include <stdint.h>

#include "tile.c"

// `residual` may be null, or `y`. If there is `spare` room for an image of four channels, the layer's spans
// describe that image, and `y` may be `x`. Otherwise the channels must be a multiple of four.
TERCEL_INLINE void tercel_depthwise_walk(const tercel_conv_layer* layer, const float* x,
                                         const float* residual, float* y, float* spare,
                                         tercel_tile_sums find_sums, int format) {
  const int32_t channels = layer->channels;
  tercel_tile tile;
  float sums[16];
  int32_t image, channel, i;
  for (image = 0; image < layer->images; ++image, x += layer->input_size, y += layer->output_size) {
    const int32_t* block = (const int32_t*)layer->weights;
    tercel_start_output(layer, y);
    for (channel = 0; channel < channels; channel += 4, block += layer->block_size) {
      float* copy = spare;
      for (i = channel; spare && i < layer->input_size; i += channels, copy += 4) {
        tercel_store_four(copy, tercel_load_some(x + i, channels - channel, 0));
      }
      tercel_start_walk(layer, &tile);
      while (tercel_next_tile(layer, &tile)) {
        find_sums(layer, &tile, spare ? spare : x + channel, block, format, sums);
        tercel_finish_tile(layer, &tile, sums, channel, channels - channel, residual, y);
      }
    }
    if (residual) residual += layer->result_size;
  }
}

#endif
