#ifndef TERCEL_STANDARDIZE_C
#define TERCEL_STANDARDIZE_C

#include <stdint.h>

#include "flash.c"

/* x is [outer, channels, inner], and the constants `mean` and `deviation` have a number for each channel. y
 * may be x. */
static void tercel_standardize(const float* x, const float* mean, const float* deviation, float* y,
                               int32_t outer, int32_t channels, int32_t inner) {
  for (; outer > 0; --outer) {
    if (inner == 1) {
      for (int32_t c = 0; c < channels; ++c)
        *y++ = (*x++ - tercel_flash_float(mean + c)) / tercel_flash_float(deviation + c);
      continue;
    }
    for (int32_t c = 0; c < channels; ++c) {
      const float first = tercel_flash_float(mean + c), second = tercel_flash_float(deviation + c);
      for (const float* end = x + inner; x != end;) *y++ = (*x++ - first) / second;
    }
  }
}

#endif
