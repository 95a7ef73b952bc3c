#ifndef TERCEL_HARD_SIGMOID_C
#define TERCEL_HARD_SIGMOID_C

#include <stdint.h>

static void tercel_hard_sigmoid(const float* x, float* y, int32_t count, float alpha, float beta) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    const float line = alpha * v + beta;
    *y++ = line < 0.0f ? 0.0f : line > 1.0f ? 1.0f : line;
  }
}

#endif
