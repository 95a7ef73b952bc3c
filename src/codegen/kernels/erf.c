#ifndef TERCEL_ERF_C
#define TERCEL_ERF_C

#include <math.h>
#include <stdint.h>

#include "erf_of.c"

static void tercel_erf(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = tercel_erf_of(v);
  }
}

#endif
