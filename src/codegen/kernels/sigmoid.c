#ifndef TERCEL_SIGMOID_C
#define TERCEL_SIGMOID_C

#include <stdint.h>

#include "sigmoid_of.c"

static void tercel_sigmoid(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = tercel_sigmoid_of(v);
  }
}

#endif
