#ifndef TERCEL_THRESHOLDED_RELU_C
#define TERCEL_THRESHOLDED_RELU_C

#include <stdint.h>

static void tercel_thresholded_relu(const float* x, float* y, int32_t count, float alpha) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v > alpha ? v : 0.0f;
  }
}

#endif
