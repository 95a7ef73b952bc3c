#ifndef TERCEL_SHRINK_C
#define TERCEL_SHRINK_C

#include <stdint.h>

static void tercel_shrink(const float* x, float* y, int32_t count, float limit, float bias) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v < -limit ? v + bias : v > limit ? v - bias : 0.0f;
  }
}

#endif
