#ifndef TERCEL_DROP_ZERO_SCORES_C
#define TERCEL_DROP_ZERO_SCORES_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"

/* Keeps a softmax from giving a share to scores of zero, unless their row has no others. */
static void tercel_drop_zero_scores(float* scores, int32_t rows, int32_t length) {
  for (; rows > 0; --rows, scores += length) {
    int32_t zeros = 0;
    for (int32_t i = 0; i < length; ++i) zeros += fabsf(scores[i]) <= 1e-7f;
    for (int32_t i = 0; i < length && zeros < length; ++i) {
      if (fabsf(scores[i]) <= 1e-7f) scores[i] = -INFINITY;
    }
  }
}

#endif
