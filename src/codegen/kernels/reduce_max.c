#ifndef TERCEL_REDUCE_MAX_C
#define TERCEL_REDUCE_MAX_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"

/* Along the middle axis of [outer, length, inner]. */
static void tercel_reduce_max(const float* x, float* y, int32_t outer, int32_t length, int32_t inner) {
  for (; outer > 0; --outer, x += length * inner) {
    for (int32_t column = 0; column < inner; ++column) {
      float result = -INFINITY;
      for (int32_t i = column; i < length * inner; i += inner)
        result = x[i] > result || x[i] != x[i] ? x[i] : result;
      *y++ = result;
    }
  }
}

#endif
