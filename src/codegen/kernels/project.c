#ifndef TERCEL_PROJECT_C
#define TERCEL_PROJECT_C

#include <stdint.h>

#include "dense.c"

// A recurrent layer's product of one row. `addend` may be null.
static void tercel_project(const float* weights, int32_t depth, int32_t columns, const float* x,
                           const float* addend, float* y) {
  const tercel_dense_layer layer = {weights, depth, columns, 0, 0, 0};
  tercel_dense(&layer, x, addend, y);
}

#endif
