#ifndef TERCEL_SCALE_SHIFT_C
#define TERCEL_SCALE_SHIFT_C

#include <stdint.h>

#include "float_math.c"

/* x is [outer, channels, inner], and the constants `scale` and `shift` have a number for each channel. y may
 * be x. */
static void tercel_scale_shift(const float* x, const float* scale, const float* shift, float* y,
                               int32_t outer, int32_t channels, int32_t inner) {
  for (; outer > 0; --outer) {
    if (inner == 1) {
      for (int32_t c = 0; c < channels; ++c)
        *y++ = TERCEL_FMA(*x++, tercel_flash_float(scale + c), tercel_flash_float(shift + c));
      continue;
    }
    for (int32_t c = 0; c < channels; ++c) {
      const float first = tercel_flash_float(scale + c), second = tercel_flash_float(shift + c);
      for (const float* end = x + inner; x != end;) *y++ = TERCEL_FMA(*x++, first, second);
    }
  }
}

#endif
