#ifndef TERCEL_ACOSH_C
#define TERCEL_ACOSH_C

#include <math.h>
#include <stdint.h>

#include "log1p_of.c"

static void tercel_acosh(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
#ifdef __AVR__
    /* avr-libc lacks acoshf. This form neither cancels nor overflows. */
    const float over = v - 1.0f;
    *y++ = v > 1e4f   ? logf(v) + 0.693147181f
           : v < 1.0f ? NAN
                      : tercel_log1p_of(over + sqrtf(over * (over + 2.0f)));
#else
    *y++ = acoshf(v);
#endif
  }
}

#endif
