#ifndef TERCEL_GELU_C
#define TERCEL_GELU_C

#include <math.h>
#include <stdint.h>

#include "erf_of.c"

/* The bound makes the value at minus infinity the limit, 0. */
static void tercel_gelu(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = 0.5f * (v < -1e3f ? -1e3f : v) * tercel_erfc_of(-0.70710678f * v);
  }
}

#endif
