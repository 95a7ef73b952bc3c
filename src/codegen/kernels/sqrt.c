#ifndef TERCEL_SQRT_C
#define TERCEL_SQRT_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"

static void tercel_sqrt(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = sqrtf(v);
  }
}

#endif
