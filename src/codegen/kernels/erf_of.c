// The error function and its complement, which avr-libc lacks.
#ifndef TERCEL_ERF_OF_C
#define TERCEL_ERF_OF_C

#include <math.h>

#include "float_math.c"

#ifdef __AVR__
/* Taylor's series, for |x| < 1. */
TERCEL_INLINE float tercel_small_erf(float x) {
  float term = x, sum = x;
  for (int n = 1; n < 11; ++n) {
    term *= -x * x / (float)n;
    sum += term / (float)(2 * n + 1);
  }
  return 1.12837917f * sum;
}

/* The even part of Laplace's continued fraction, for x >= 1. */
TERCEL_INLINE float tercel_large_erfc(float x) {
  const float twice_square = 2.0f * x * x;
  float tail = 0.0f;
  if (x > 11.0f) return 0.0f;
  for (int n = 24; n > 0; --n)
    tail = (float)(2 * n * (2 * n - 1)) / (twice_square + (float)(4 * n + 1) - tail);
  return 1.12837917f * x * expf(-x * x) / (twice_square + 1.0f - tail);
}

TERCEL_INLINE float tercel_erfc_of(float x) {
  if (fabsf(x) < 1.0f) return 1.0f - tercel_small_erf(x);
  return x < 0.0f ? 2.0f - tercel_large_erfc(-x) : tercel_large_erfc(x);
}

TERCEL_INLINE float tercel_erf_of(float x) {
  return fabsf(x) < 1.0f ? tercel_small_erf(x) : copysignf(1.0f - tercel_large_erfc(fabsf(x)), x);
}
#else
TERCEL_INLINE float tercel_erfc_of(float x) { return erfcf(x); }
TERCEL_INLINE float tercel_erf_of(float x) { return erff(x); }
#endif

#endif
