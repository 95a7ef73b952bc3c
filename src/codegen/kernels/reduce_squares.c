#ifndef TERCEL_REDUCE_SQUARES_C
#define TERCEL_REDUCE_SQUARES_C

#include <stdint.h>

#include "sum.c"

/* Along the middle axis of [outer, length, inner]. */
static void tercel_reduce_squares(const float* x, float* y, int32_t outer, int32_t length, int32_t inner) {
  for (; outer > 0; --outer, x += length * inner) {
    for (int32_t column = 0; column < inner; ++column) {
      tercel_sum result = 0.0f;
      for (int32_t i = column; i < length * inner; i += inner)
        result = TERCEL_ADD_PRODUCT(result, x[i], x[i]);
      *y++ = result;
    }
  }
}

#endif
