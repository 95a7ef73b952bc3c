#ifndef TERCEL_ASINH_C
#define TERCEL_ASINH_C

#include <math.h>
#include <stdint.h>

#include "log1p_of.c"

static void tercel_asinh(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
#ifdef __AVR__
    /* avr-libc lacks asinhf. This form neither cancels nor overflows. */
    const float size = fabsf(v), square = v * v;
    *y++ = copysignf(size > 1e4f ? logf(size) + 0.693147181f
                                 : tercel_log1p_of(size + square / (1.0f + sqrtf(1.0f + square))),
                     v);
#else
    *y++ = asinhf(v);
#endif
  }
}

#endif
