#ifndef TERCEL_TANH_C
#define TERCEL_TANH_C

#include <stdint.h>

#include "tanh_of.c"

static void tercel_tanh(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = tercel_tanh_of(v);
  }
}

#endif
