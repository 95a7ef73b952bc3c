#ifndef TERCEL_SOFTPLUS_C
#define TERCEL_SOFTPLUS_C

#include <math.h>
#include <stdint.h>

#include "exp_of.c"
#include "log1p_of.c"

static void tercel_softplus(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = (v < 0.0f ? 0.0f : v) + tercel_log1p_of(tercel_exp_of(-fabsf(v)));
  }
}

#endif
