#ifndef TERCEL_REDUCE_LOG_SUM_EXP_C
#define TERCEL_REDUCE_LOG_SUM_EXP_C

#include <math.h>
#include <stdint.h>

#include "exp_of.c"
#include "sum.c"

/* Along the middle axis of [outer, length, inner]. */
static void tercel_reduce_log_sum_exp(const float* x, float* y, int32_t outer, int32_t length,
                                      int32_t inner) {
  for (; outer > 0; --outer, x += length * inner) {
    for (int32_t column = 0; column < inner; ++column) {
      float largest = -INFINITY;
      tercel_sum sum = 0.0f;
      for (int32_t i = column; i < length * inner; i += inner) largest = x[i] > largest ? x[i] : largest;
      if (fabsf(largest) == INFINITY) largest = 0.0f;
      for (int32_t i = column; i < length * inner; i += inner) sum += tercel_exp_of(x[i] - largest);
      *y++ = largest + logf(sum);
    }
  }
}

#endif
