// The settings of the product of one row with a constant matrix.
#ifndef TERCEL_DENSE_LAYER_C
#define TERCEL_DENSE_LAYER_C

#include <stdint.h>

#include "four.c"

typedef struct {
  // Blocks of 8 columns, then of 4, then of 1. Each has its biases, and then its weights for each input.
  // Narrow weights are in the blocks of narrow.c instead.
  const void* weights;
  int32_t depth, columns;
  int32_t ending;
  float low, high;
} tercel_dense_layer;

TERCEL_INLINE tercel_four tercel_dense_clamp(const tercel_dense_layer* layer, tercel_four v) {
  if (layer->ending & TERCEL_HAS_LOW) v = tercel_at_least(v, layer->low);
  if (layer->ending & TERCEL_HAS_HIGH) v = tercel_at_most(v, layer->high);
  return v;
}

#endif
