#ifndef TERCEL_ATANH_C
#define TERCEL_ATANH_C

#include <math.h>
#include <stdint.h>

#include "log1p_of.c"

static void tercel_atanh(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
#ifdef __AVR__
    /* avr-libc lacks atanhf. This form does not cancel. */
    const float size = fabsf(v);
    *y++ = copysignf(0.5f * tercel_log1p_of((size + size) / (1.0f - size)), v);
#else
    *y++ = atanhf(v);
#endif
  }
}

#endif
