#ifndef TERCEL_ROUND_C
#define TERCEL_ROUND_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"

static void tercel_round(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
#ifdef __AVR__
    /* avr-libc lacks rintf. From 2^23 up, a float has no fraction. */
    const float size = fabsf(v);
    *y++ = size < 8388608.0f ? copysignf(size + 8388608.0f - 8388608.0f, v) : v;
#else
    *y++ = rintf(v);
#endif
  }
}

#endif
