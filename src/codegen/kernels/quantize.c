#ifndef TERCEL_QUANTIZE_C
#define TERCEL_QUANTIZE_C

#include <stdint.h>

// To integers of `size` bytes, 1 or 2, from `low` to `high`. Ties go away from zero, and NaN gives `low`.
static void tercel_quantize(const float* x, void* y, int32_t count, float scale, int32_t zero_point,
                            int32_t low, int32_t high, int32_t size) {
  const float least = (float)(low - zero_point), most = (float)(high - zero_point);
  for (int32_t i = 0; i < count; ++i) {
    const float ratio = x[i] / scale, steps = ratio > most ? most : ratio > least ? ratio : least;
    const int32_t whole = (int32_t)steps, value = whole + (int32_t)(2 * (steps - (float)whole)) + zero_point;
    if (size == 1) {
      ((uint8_t*)y)[i] = (uint8_t)value;
    } else {
      ((uint16_t*)y)[i] = (uint16_t)value;
    }
  }
}

#endif
