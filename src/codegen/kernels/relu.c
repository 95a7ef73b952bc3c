#ifndef TERCEL_RELU_C
#define TERCEL_RELU_C

#include <stdint.h>

static void tercel_relu(const float* x, float* y, int32_t count) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v < 0.0f ? 0.0f : v;
  }
}

#endif
