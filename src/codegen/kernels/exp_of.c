#ifndef TERCEL_EXP_OF_C
#define TERCEL_EXP_OF_C

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "float_math.c"

/* e to the x, within 3e-7 of its size, and 0 below 2e-38. It is faster than expf, and needs no errno. */
static inline float tercel_exp_of(float x) {
  float rest = 1.0f;
  if (!(fabsf(x) < 87.0f)) {
    if (x < 0.0f) return 0.0f;
    if (!(x < 89.0f)) return x * INFINITY;
    x -= 2.0f;
    rest = 7.3890561f;
  }
  /* x = n ln 2 + r. The first part of ln 2 is short, so that its product with n is exact. */
  const int32_t exponent = (int32_t)TERCEL_FMA(x, 1.44269504f, 127.5f);
  const float n = (float)(exponent - 127);
  const float r = TERCEL_FMA(n, 2.12194440e-4f, TERCEL_FMA(n, -0.693359375f, x));
  const float tail = TERCEL_FMA(r, TERCEL_FMA(r, TERCEL_FMA(r, 1.0f / 720, 1.0f / 120), 1.0f / 24), 1.0f / 6);
  const float series = TERCEL_FMA(r, TERCEL_FMA(r, TERCEL_FMA(r, tail, 0.5f), 1.0f), 1.0f);
  const uint32_t bits = (uint32_t)exponent << 23;
  float power;
  memcpy(&power, &bits, sizeof power);
  return series * power * rest;
}

#endif
