#ifndef TERCEL_MISH_C
#define TERCEL_MISH_C

#include <stdint.h>

#include "exp_of.c"

/* With e = exp(x) and n = e (e + 2), tanh(log(1 + e)) is n / (n + 2). */
static void tercel_mish(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    const float e = tercel_exp_of(v);
    const float n = e * (e + 2.0f);
    *y++ = v > 20.0f ? v : v * (n / (n + 2.0f));
  }
}

#endif
