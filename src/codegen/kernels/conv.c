// Convolution, its transpose, and the product of many rows with a matrix: 4 pixels by 4 filters at a time.
#ifndef TERCEL_CONV_C
#define TERCEL_CONV_C

#include <stdint.h>

#include "conv_walk.c"
#include "lanes.c"

TERCEL_TILE_LOOPS void tercel_conv_sums(const tercel_conv_layer* layer, const tercel_tile* tile,
                                        const float* x, const void* block, int format, float* sums) {
  const float* const first = (const float*)block + 4 + tercel_first_weight(tile);
  tercel_lanes s0 = TERCEL_FLASH_LANES((const float*)block), s1 = s0, s2 = s0, s3 = s0;
  int32_t i, j;
  (void)format;
  for (i = 0; i < tercel_flash_int(tile->row + TERCEL_SPAN_TAPS); ++i) {
    for (j = 0; j < tercel_flash_int(tile->column + TERCEL_SPAN_TAPS); ++j) {
      const int32_t tap = i * layer->row_tap_input + j * layer->column_tap_input;
      const float *x0 = x + (tap + tile->input[0]), *x1 = x + (tap + tile->input[1]);
      const float *x2 = x + (tap + tile->input[2]), *x3 = x + (tap + tile->input[3]);
      const float* w = first + i * layer->row_tap_weights + j * layer->column_tap_weights;
      const float* const end = x0 + tercel_flash_int(tile->column + TERCEL_SPAN_RUN);
      do {
        const tercel_lanes weights = TERCEL_FLASH_LANES(w);
        s0 = TERCEL_ADD_SCALED(s0, *x0++, weights);
        s1 = TERCEL_ADD_SCALED(s1, *x1++, weights);
        s2 = TERCEL_ADD_SCALED(s2, *x2++, weights);
        s3 = TERCEL_ADD_SCALED(s3, *x3++, weights);
        w += 4;
      } while (x0 != end);
    }
  }
  TERCEL_STORE_LANES(sums, s0);
  TERCEL_STORE_LANES(sums + 4, s1);
  TERCEL_STORE_LANES(sums + 8, s2);
  TERCEL_STORE_LANES(sums + 12, s3);
}

static void tercel_conv(const tercel_conv_layer* layer, const float* x, const float* residual, float* y,
                        float* spare) {
  tercel_conv_walk(layer, x, residual, y, spare, tercel_conv_sums, 0);
}

#endif
