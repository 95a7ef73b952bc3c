#ifndef TERCEL_HARD_SWISH_C
#define TERCEL_HARD_SWISH_C

#include <stdint.h>

static void tercel_hard_swish(const float* x, float* y, int32_t count, float alpha, float beta) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    const float line = alpha * v + beta;
    *y++ = v * (line < 0.0f ? 0.0f : line > 1.0f ? 1.0f : line);
  }
}

#endif
