#ifndef TERCEL_RUNNING_SUM_C
#define TERCEL_RUNNING_SUM_C

#include <stdint.h>

#include "sum.c"

/* Along the middle axis of [outer, length, inner]. y may be x. */
static void tercel_running_sum(const float* x, float* y, int32_t outer, int32_t length, int32_t inner,
                               int exclusive, int backwards) {
  for (int32_t lane = 0; lane < outer * inner; ++lane) {
    const int32_t first = lane / inner * length * inner + lane % inner;
    tercel_sum sum = 0;
    for (int32_t n = 0; n < length; ++n) {
      const int32_t i = first + (backwards ? length - 1 - n : n) * inner;
      const tercel_sum before = sum;
      sum += x[i];
      y[i] = exclusive ? before : sum;
    }
  }
}

#endif
