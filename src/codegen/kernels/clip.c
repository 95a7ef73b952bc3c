#ifndef TERCEL_CLIP_C
#define TERCEL_CLIP_C

#include <stdint.h>

static void tercel_clip(const float* x, float* y, int32_t count, float low, float high) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = v < low ? low : v > high ? high : v;
  }
}

#endif
