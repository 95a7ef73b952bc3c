#ifndef TERCEL_NEGATE_C
#define TERCEL_NEGATE_C

#include <stdint.h>

static void tercel_negate(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = -v;
  }
}

#endif
