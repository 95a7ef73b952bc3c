#ifndef TERCEL_REDUCE_PRODUCT_C
#define TERCEL_REDUCE_PRODUCT_C

#include <stdint.h>

/* Along the middle axis of [outer, length, inner]. */
static void tercel_reduce_product(const float* x, float* y, int32_t outer, int32_t length, int32_t inner) {
  for (; outer > 0; --outer, x += length * inner) {
    for (int32_t column = 0; column < inner; ++column) {
      float result = 1.0f;
      for (int32_t i = column; i < length * inner; i += inner) result *= x[i];
      *y++ = result;
    }
  }
}

#endif
