#ifndef TERCEL_SWISH_C
#define TERCEL_SWISH_C

#include <stdint.h>

#include "sigmoid_of.c"

static void tercel_swish(const float* x, float* y, int32_t count, float alpha) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v * tercel_sigmoid_of(alpha * v);
  }
}

#endif
