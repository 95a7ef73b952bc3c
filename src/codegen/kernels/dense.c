// One row times a constant matrix.
#ifndef TERCEL_DENSE_C
#define TERCEL_DENSE_C

#include <stdint.h>

#include "four.c"

typedef struct {
  // Blocks of 8 columns, then of 4, then of 1. Each has its biases, and then its weights for each input.
  const float* weights;
  int32_t depth, columns;
  int32_t bounds;
  float low, high;
} tercel_dense_layer;

TERCEL_INLINE tercel_four tercel_dense_clamp(const tercel_dense_layer* layer, tercel_four v) {
  if (layer->bounds & TERCEL_HAS_LOW) v = tercel_at_least(v, layer->low);
  if (layer->bounds & TERCEL_HAS_HIGH) v = tercel_at_most(v, layer->high);
  return v;
}

// y = clamp(x * weights + bias + residual). `residual` may be null, or `y`.
static void tercel_dense(const tercel_dense_layer* layer, const float* x, const float* residual, float* y) {
  const float* const x_end = x + layer->depth;
  float* const y_end = y + layer->columns;
  const float* w = layer->weights;
  const float* in;
  for (; y_end - y >= 8; y += 8) {
    tercel_four left = tercel_load_four(w), right = tercel_load_four(w + 4);
    for (in = x, w += 8; in != x_end; ++in, w += 8) {
      left = tercel_add_scaled(left, *in, tercel_load_four(w));
      right = tercel_add_scaled(right, *in, tercel_load_four(w + 4));
    }
    if (residual) {
      left = tercel_add_four(left, tercel_load_four(residual));
      right = tercel_add_four(right, tercel_load_four(residual + 4));
      residual += 8;
    }
    tercel_store_four(y, tercel_dense_clamp(layer, left));
    tercel_store_four(y + 4, tercel_dense_clamp(layer, right));
  }
  if (y_end - y >= 4) {
    tercel_four sums = tercel_load_four(w);
    for (in = x, w += 4; in != x_end; ++in, w += 4) sums = tercel_add_scaled(sums, *in, tercel_load_four(w));
    if (residual) {
      sums = tercel_add_four(sums, tercel_load_four(residual));
      residual += 4;
    }
    tercel_store_four(y, tercel_dense_clamp(layer, sums));
    y += 4;
  }
  for (; y != y_end; ++y) {
    tercel_four sum = {0, 0, 0, 0};
    for (in = x, sum.a = *w++; in != x_end; ++in) sum.a += *in * *w++;
    if (residual) sum.a += *residual++;
    *y = tercel_dense_clamp(layer, sum).a;
  }
}

#endif
