#ifndef TERCEL_SOFTSIGN_C
#define TERCEL_SOFTSIGN_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"

static void tercel_softsign(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v / (1.0f + fabsf(v));
  }
}

#endif
