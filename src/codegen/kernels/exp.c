#ifndef TERCEL_EXP_C
#define TERCEL_EXP_C

#include <stdint.h>

#include "exp_of.c"

static void tercel_exp(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = tercel_exp_of(v);
  }
}

#endif
