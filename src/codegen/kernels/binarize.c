#ifndef TERCEL_BINARIZE_C
#define TERCEL_BINARIZE_C

#include <stdint.h>

static void tercel_binarize(const float* x, float* y, int32_t count, float threshold, float low) {
  for (const float* end = x + count; x != end;) *y++ = *x++ > threshold ? 1.0f : low;
}

#endif
