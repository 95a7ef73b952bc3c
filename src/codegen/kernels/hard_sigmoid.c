#ifndef TERCEL_HARD_SIGMOID_C
#define TERCEL_HARD_SIGMOID_C

#include <stdint.h>

#include "float_math.c"

static void tercel_hard_sigmoid(const float* x, float* y, int32_t count, float alpha, float beta) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    const float line = TERCEL_FMA(alpha, v, beta);
    *y++ = line < 0.0f ? 0.0f : line > 1.0f ? 1.0f : line;
  }
}

#endif
