#ifndef TERCEL_LP_NORMALIZE_C
#define TERCEL_LP_NORMALIZE_C

#include <math.h>
#include <stdint.h>

#include "sum.c"

/* Along the middle axis of [outer, length, inner]. y may be x. */
static void tercel_lp_normalize(const float* x, float* y, int32_t outer, int32_t length, int32_t inner,
                                int32_t order) {
  const int32_t end = length * inner;
  for (; outer > 0; --outer, x += end, y += end) {
    for (int32_t column = 0; column < inner; ++column) {
      tercel_sum sum = 0.0f;
      for (int32_t i = column; i < end; i += inner) sum += order == 1 ? fabsf(x[i]) : x[i] * x[i];
      const float norm = order == 1 ? sum : sqrtf(sum);
      for (int32_t i = column; i < end; i += inner) y[i] = norm == 0.0f ? 0.0f : x[i] / norm;
    }
  }
}

#endif
