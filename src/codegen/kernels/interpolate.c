#ifndef TERCEL_INTERPOLATE_C
#define TERCEL_INTERPOLATE_C

#include <stdint.h>

#include "sum.c"

/* x is [outer, length, inner]. Each of `count` positions along the middle axis of y is a weighted sum of
   `taps` positions of x. The two tables are in flash. */
static void tercel_interpolate(const float* x, const int32_t* positions, const float* weights, float* y,
                               int32_t outer, int32_t length, int32_t inner, int32_t count, int32_t taps) {
  for (; outer > 0; --outer, x += length * inner) {
    for (int32_t first = 0; first < count * taps; first += taps) {
      for (int32_t i = 0; i < inner; ++i) {
        tercel_sum sum = 0.0f;
        for (int32_t tap = first; tap < first + taps; ++tap)
          sum = TERCEL_ADD_PRODUCT(sum, tercel_flash_float(weights + tap),
                                   x[tercel_flash_int(positions + tap) * inner + i]);
        *y++ = sum;
      }
    }
  }
}

#endif
