#ifndef TERCEL_LINEAR_SCORES_C
#define TERCEL_LINEAR_SCORES_C

#include <stddef.h>
#include <stdint.h>

#include "dense.c"

/* The results of the rows are `stride` apart. */
static void tercel_linear_scores(const tercel_dense_layer* layer, const float* x, float* y, int32_t rows,
                                 int32_t stride) {
  for (; rows > 0; --rows, x += layer->depth, y += stride) tercel_dense(layer, x, NULL, y);
}

#endif
