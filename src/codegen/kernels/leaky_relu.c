#ifndef TERCEL_LEAKY_RELU_C
#define TERCEL_LEAKY_RELU_C

#include <stdint.h>

static void tercel_leaky_relu(const float* x, float* y, int32_t count, float alpha) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v < 0.0f ? alpha * v : v;
  }
}

#endif
