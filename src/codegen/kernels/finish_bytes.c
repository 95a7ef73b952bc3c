// From sums to bytes, for any multipliers.
#ifndef TERCEL_FINISH_BYTES_C
#define TERCEL_FINISH_BYTES_C

#include <stdint.h>

#include "product.c"

static void tercel_finish_bytes(const tercel_product* product, const int32_t* sums, int32_t first,
                                int32_t count, void* y, const int32_t* offsets, int32_t pixels) {
  for (int32_t filter = first; filter < first + count; ++filter) {
    const int32_t multiplier = tercel_flash_int(product->multipliers + filter * product->step);
    const int32_t shift = tercel_flash_int8(product->shifts + filter * product->step);
    for (int32_t i = 0; i < pixels; ++i) {
      ((uint8_t*)y)[offsets[i] + filter] = tercel_to_byte(tercel_rescale(*sums++, multiplier, shift),
                                                          product->zero_point, product->low, product->high);
    }
  }
}

#endif
