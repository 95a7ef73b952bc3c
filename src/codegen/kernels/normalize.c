#ifndef TERCEL_NORMALIZE_C
#define TERCEL_NORMALIZE_C

#include <math.h>
#include <stdint.h>

#include "sum.c"

/* Gives each row a mean square of 1, and if it `centers`, a mean of 0. y may be x. */
static void tercel_normalize(const float* x, float* y, int32_t rows, int32_t length, float epsilon,
                             int32_t centers) {
  for (; rows > 0; --rows, x += length, y += length) {
    /* The mean has two parts, so that no digits are lost where it dwarfs the deviations. */
    tercel_sum mean = 0.0f, rest = 0.0f, squares = 0.0f;
    if (centers) {
      for (int32_t i = 0; i < length; ++i) mean += x[i];
      mean /= (float)length;
      for (int32_t i = 0; i < length; ++i) rest += x[i] - mean;
      rest /= (float)length;
    }
    for (int32_t i = 0; i < length; ++i) {
      y[i] = x[i] - mean - rest;
      squares = TERCEL_ADD_PRODUCT(squares, y[i], y[i]);
    }
    const float factor = 1.0f / sqrtf(squares / (float)length + epsilon);
    for (int32_t i = 0; i < length; ++i) y[i] *= factor;
  }
}

#endif
