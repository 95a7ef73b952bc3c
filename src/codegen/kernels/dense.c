// One row times a constant matrix.
#ifndef TERCEL_DENSE_C
#define TERCEL_DENSE_C

#include <stdint.h>

#include "dense_layer.c"

// y = clamp(x * weights + bias + residual). `residual` may be null, or `y`.
static void tercel_dense(const tercel_dense_layer* layer, const float* x, const float* residual, float* y) {
  const float* const x_end = x + layer->depth;
  float* const y_end = y + layer->columns;
  const float* w = (const float*)layer->weights;
  const int32_t in_flash = layer->ending & TERCEL_CONSTANT_RESIDUAL;
  const float* in;
  for (; y_end - y >= 8; y += 8) {
    tercel_four left = tercel_flash_four(w), right = tercel_flash_four(w + 4);
    for (in = x, w += 8; in != x_end; ++in, w += 8) {
      left = tercel_add_scaled(left, *in, tercel_flash_four(w));
      right = tercel_add_scaled(right, *in, tercel_flash_four(w + 4));
    }
    if (residual) {
      left = tercel_add_four(left, tercel_either_four(residual, in_flash));
      right = tercel_add_four(right, tercel_either_four(residual + 4, in_flash));
      residual += 8;
    }
    tercel_store_four(y, tercel_dense_clamp(layer, left));
    tercel_store_four(y + 4, tercel_dense_clamp(layer, right));
  }
  if (y_end - y >= 4) {
    tercel_four sums = tercel_flash_four(w);
    for (in = x, w += 4; in != x_end; ++in, w += 4) sums = tercel_add_scaled(sums, *in, tercel_flash_four(w));
    if (residual) {
      sums = tercel_add_four(sums, tercel_either_four(residual, in_flash));
      residual += 4;
    }
    tercel_store_four(y, tercel_dense_clamp(layer, sums));
    y += 4;
  }
  for (; y != y_end; ++y) {
    tercel_four sum = {0, 0, 0, 0};
    for (in = x, sum.a = tercel_flash_float(w++); in != x_end; ++in)
      sum.a = TERCEL_ADD_PRODUCT(sum.a, *in, tercel_flash_float(w++));
    if (residual) sum.a += tercel_either_float(residual++, in_flash);
    *y = tercel_dense_clamp(layer, sum).a;
  }
}

#endif
