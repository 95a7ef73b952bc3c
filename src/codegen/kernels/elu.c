#ifndef TERCEL_ELU_C
#define TERCEL_ELU_C

#include <stdint.h>

#include "tanh_of.c"

/* Elu, Selu and Celu: gain x from 0 on, and depth (exp(rate x) - 1) below. With t = tanh(u / 2),
   exp(u) - 1 is 2 t / (1 - t), which does not cancel near 0. */
static void tercel_elu(const float* x, float* y, int32_t count, float gain, float depth, float rate) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    const float u = rate * v;
    if (!(v < 0.0f)) {
      *y++ = gain * v;
    } else if (fabsf(u) < 1.0f) {
      const float t = tercel_tanh_of(0.5f * u);
      *y++ = depth * (t + t) / (1.0f - t);
    } else {
      *y++ = depth * (tercel_exp_of(u) - 1.0f);
    }
  }
}

#endif
