#ifndef TERCEL_GELU_TANH_C
#define TERCEL_GELU_TANH_C

#include <stdint.h>

#include "sigmoid_of.c"

/* (1 + tanh(u)) / 2 is the sigmoid of 2 u. */
static void tercel_gelu_tanh(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v * tercel_sigmoid_of(v * (1.59576912f + 0.0713548163f * v * v));
  }
}

#endif
