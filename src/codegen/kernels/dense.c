// One row times a constant matrix.
#ifndef TERCEL_DENSE_C
#define TERCEL_DENSE_C

#include <stdint.h>

#include "dense_layer.c"
#include "lanes.c"

// y = clamp(x * weights + bias + residual). `residual` may be null, or `y`.
static void tercel_dense(const tercel_dense_layer* layer, const float* x, const float* residual, float* y) {
  const float* const x_end = x + layer->depth;
  float* const y_end = y + layer->columns;
  const float* w = (const float*)layer->weights;
  const float* in;
  for (; y_end - y >= 8; y += 8) {
    tercel_lanes left = TERCEL_FLASH_LANES(w), right = TERCEL_FLASH_LANES(w + 4);
    for (in = x, w += 8; in != x_end; ++in, w += 8) {
      left = TERCEL_ADD_SCALED(left, *in, TERCEL_FLASH_LANES(w));
      right = TERCEL_ADD_SCALED(right, *in, TERCEL_FLASH_LANES(w + 4));
    }
    tercel_four first = tercel_four_of_lanes(left), second = tercel_four_of_lanes(right);
    if (residual) {
      first = tercel_add_four(first, tercel_either_four(residual, layer->ending & TERCEL_CONSTANT_RESIDUAL));
      second =
          tercel_add_four(second, tercel_either_four(residual + 4, layer->ending & TERCEL_CONSTANT_RESIDUAL));
      residual += 8;
    }
    tercel_store_four(y, tercel_dense_clamp(layer, first));
    tercel_store_four(y + 4, tercel_dense_clamp(layer, second));
  }
  if (y_end - y >= 4) {
    tercel_lanes sums = TERCEL_FLASH_LANES(w);
    for (in = x, w += 4; in != x_end; ++in, w += 4)
      sums = TERCEL_ADD_SCALED(sums, *in, TERCEL_FLASH_LANES(w));
    tercel_four four = tercel_four_of_lanes(sums);
    if (residual) {
      four = tercel_add_four(four, tercel_either_four(residual, layer->ending & TERCEL_CONSTANT_RESIDUAL));
      residual += 4;
    }
    tercel_store_four(y, tercel_dense_clamp(layer, four));
    y += 4;
  }
  for (; y != y_end; ++y) {
    tercel_four sum = {0, 0, 0, 0};
    for (in = x, sum.a = tercel_flash_float(w++); in != x_end; ++in)
      sum.a = TERCEL_ADD_PRODUCT(sum.a, *in, tercel_flash_float(w++));
    if (residual) sum.a += tercel_either_float(residual++, layer->ending & TERCEL_CONSTANT_RESIDUAL);
    *y = tercel_dense_clamp(layer, sum).a;
  }
}

#endif
