#ifndef TERCEL_TANH_OF_C
#define TERCEL_TANH_OF_C

#include "exp_of.c"

/* Near 0, where the exponential form cancels, it is Lambert's continued fraction. */
static inline float tercel_tanh_of(float x) {
  const float s = x * x;
  if (s < 4.0f) {
    return x * TERCEL_FMA(s, TERCEL_FMA(s, 378.0f + s, 17325.0f), 135135.0f) /
           TERCEL_FMA(s, TERCEL_FMA(s, TERCEL_FMA(s, 28.0f, 3150.0f), 62370.0f), 135135.0f);
  }
  return 1.0f - 2.0f / (tercel_exp_of(x + x) + 1.0f);
}

#endif
