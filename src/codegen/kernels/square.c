#ifndef TERCEL_SQUARE_C
#define TERCEL_SQUARE_C

#include <stdint.h>

static void tercel_square(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v * v;
  }
}

#endif
