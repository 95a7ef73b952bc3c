#ifndef TERCEL_RECIPROCAL_C
#define TERCEL_RECIPROCAL_C

#include <stdint.h>

static void tercel_reciprocal(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = 1.0f / v;
  }
}

#endif
