#ifndef TERCEL_SOFTMAX_C
#define TERCEL_SOFTMAX_C

#include <stdint.h>

#include "exp_of.c"
#include "sum.c"

/* Along the middle axis of [outer, length, inner]. y may be x. */
static void tercel_softmax(const float* x, float* y, int32_t outer, int32_t length, int32_t inner) {
  const int32_t end = length * inner;
  for (; outer > 0; --outer, x += end, y += end) {
    for (int32_t column = 0; column < inner; ++column) {
      float largest = x[column];
      tercel_sum sum = 0.0f;
      for (int32_t i = column; i < end; i += inner) largest = x[i] > largest ? x[i] : largest;
      for (int32_t i = column; i < end; i += inner) sum += y[i] = tercel_exp_of(x[i] - largest);
      for (int32_t i = column; i < end; i += inner) y[i] /= sum;
    }
  }
}

#endif
