#ifndef TERCEL_ABS_C
#define TERCEL_ABS_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"

static void tercel_abs(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = fabsf(v);
  }
}

#endif
