// Convolution with one filter for each channel: 4 pixels by 4 channels at a time.
#ifndef TERCEL_DEPTHWISE_C
#define TERCEL_DEPTHWISE_C

#include <stdint.h>

#include "depthwise_walk.c"
#include "lanes.c"

TERCEL_TILE_LOOPS void tercel_depthwise_sums(const tercel_conv_layer* layer, const tercel_tile* tile,
                                             const float* x, const void* block, int format, float* sums) {
  const float* const first = (const float*)block + 4 + tercel_first_weight(tile);
  const int32_t taps = tercel_flash_int(tile->column + TERCEL_SPAN_TAPS), step = layer->column_tap_input;
  tercel_lanes s0 = TERCEL_FLASH_LANES((const float*)block), s1 = s0, s2 = s0, s3 = s0;
  int32_t i;
  (void)format;
  for (i = 0; i < tercel_flash_int(tile->row + TERCEL_SPAN_TAPS); ++i) {
    const float* w = first + i * layer->row_tap_weights;
    const float* const end = w + 4 * taps;
    int32_t tap = i * layer->row_tap_input;
    for (; w != end; w += 4, tap += step) {
      const tercel_lanes weights = TERCEL_FLASH_LANES(w);
      s0 = TERCEL_ADD_PRODUCTS(s0, x + (tap + tile->input[0]), weights);
      s1 = TERCEL_ADD_PRODUCTS(s1, x + (tap + tile->input[1]), weights);
      s2 = TERCEL_ADD_PRODUCTS(s2, x + (tap + tile->input[2]), weights);
      s3 = TERCEL_ADD_PRODUCTS(s3, x + (tap + tile->input[3]), weights);
    }
  }
  TERCEL_STORE_LANES(sums, s0);
  TERCEL_STORE_LANES(sums + 4, s1);
  TERCEL_STORE_LANES(sums + 8, s2);
  TERCEL_STORE_LANES(sums + 12, s3);
}

static void tercel_depthwise(const tercel_conv_layer* layer, const float* x, const float* residual, float* y,
                             float* spare) {
  tercel_depthwise_walk(layer, x, residual, y, spare, tercel_depthwise_sums, 0);
}

#endif
