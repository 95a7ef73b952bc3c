#ifndef TERCEL_SIGN_C
#define TERCEL_SIGN_C

#include <stdint.h>

static void tercel_sign(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v > 0.0f ? 1.0f : v < 0.0f ? -1.0f : v;
  }
}

#endif
