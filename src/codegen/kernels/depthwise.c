// Convolution with one filter for each channel: 4 pixels by 4 channels at a time.
#ifndef TERCEL_DEPTHWISE_C
#define TERCEL_DEPTHWISE_C

#include <stdint.h>

#include "tile.c"

TERCEL_INLINE tercel_four tercel_add_products(tercel_four sum, const float* x, tercel_four w) {
  const tercel_four result = {sum.a + x[0] * w.a, sum.b + x[1] * w.b, sum.c + x[2] * w.c, sum.d + x[3] * w.d};
  return result;
}

static void tercel_depthwise_sums(const tercel_conv_layer* layer, const tercel_tile* tile, const float* x,
                                  const float* block, float* sums) {
  const int32_t taps = tile->column[TERCEL_SPAN_TAPS], step = layer->column_tap_input;
  tercel_four s0 = tercel_load_four(block), s1 = s0, s2 = s0, s3 = s0;
  int32_t i;
  block += 4 + tile->row[TERCEL_SPAN_WEIGHTS] + tile->column[TERCEL_SPAN_WEIGHTS];
  for (i = 0; i < tile->row[TERCEL_SPAN_TAPS]; ++i) {
    const float* w = block + i * layer->row_tap_weights;
    const float* const end = w + 4 * taps;
    int32_t tap = i * layer->row_tap_input;
    for (; w != end; w += 4, tap += step) {
      const tercel_four weights = tercel_load_four(w);
      s0 = tercel_add_products(s0, x + (tap + tile->input[0]), weights);
      s1 = tercel_add_products(s1, x + (tap + tile->input[1]), weights);
      s2 = tercel_add_products(s2, x + (tap + tile->input[2]), weights);
      s3 = tercel_add_products(s3, x + (tap + tile->input[3]), weights);
    }
  }
  tercel_store_four(sums, s0);
  tercel_store_four(sums + 4, s1);
  tercel_store_four(sums + 8, s2);
  tercel_store_four(sums + 12, s3);
}

// `residual` may be null, or `y`. If there is `spare` room for an image of four channels, the layer's spans
// describe that image, and `y` may be `x`. Otherwise the channels must be a multiple of four.
static void tercel_depthwise(const tercel_conv_layer* layer, const float* x, const float* residual, float* y,
                             float* spare) {
  const int32_t channels = layer->channels;
  tercel_tile tile;
  float sums[16];
  int32_t image, channel, i;
  for (image = 0; image < layer->images; ++image, x += layer->input_size, y += layer->output_size) {
    const float* block = layer->weights;
    tercel_start_output(layer, y);
    for (channel = 0; channel < channels; channel += 4, block += layer->block_size) {
      float* copy = spare;
      for (i = channel; spare && i < layer->input_size; i += channels, copy += 4) {
        tercel_store_four(copy, tercel_load_some(x + i, channels - channel));
      }
      tercel_start_walk(layer, &tile);
      while (tercel_next_tile(layer, &tile)) {
        tercel_depthwise_sums(layer, &tile, spare ? spare : x + channel, block, sums);
        tercel_finish_tile(layer, &tile, sums, channel, channels - channel, residual, y);
      }
    }
    if (residual) residual += layer->result_size;
  }
}

#endif
