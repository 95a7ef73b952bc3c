#ifndef TERCEL_DEQUANTIZE_C
#define TERCEL_DEQUANTIZE_C

#include <stdint.h>

// From integers of `size` bytes, 1 or 2, whose lowest value is `low`.
static void tercel_dequantize(const void* x, float* y, int32_t count, float scale, int32_t zero_point,
                              int32_t low, int32_t size) {
  for (int32_t i = 0; i < count; ++i) {
    const int32_t bits = size == 1 ? (int32_t)((const uint8_t*)x)[i] : (int32_t)((const uint16_t*)x)[i];
    y[i] = (float)((bits ^ -low) + low - zero_point) * scale;
  }
}

#endif
