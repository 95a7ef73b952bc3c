#ifndef TERCEL_PROBIT_C
#define TERCEL_PROBIT_C

#include <math.h>
#include <stdint.h>

#include "erf_of.c"
#include "exp_of.c"

/* The inverse of the normal distribution function, by Newton's method on that function's logarithm. */
static void tercel_probit(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float probability = *x++, tail = probability > 0.5f ? 1.0f - probability : probability;
    float root = -sqrtf(-2.0f * logf(tail));
    for (int step = 0; step < 6 && root > -13.0f; ++step) {
      const float area = 0.5f * tercel_erfc_of(-0.70710678f * root);
      root -= logf(area / tail) * area / (0.39894228f * tercel_exp_of(-0.5f * root * root));
    }
    *y++ = probability > 0.5f ? -root : root;
  }
}

#endif
