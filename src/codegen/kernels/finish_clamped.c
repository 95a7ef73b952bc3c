// For an activation that leaves only some of the bytes.
#ifndef TERCEL_FINISH_CLAMPED_C
#define TERCEL_FINISH_CLAMPED_C

#include <stdint.h>

#include "finish_quickly.c"

static void tercel_finish_clamped(const tercel_product* product, const int32_t* sums, int32_t first,
                                  int32_t count, void* y, const int32_t* offsets, int32_t pixels) {
  const int32_t low = product->low, high = product->high;
  tercel_finish_quickly(product, sums, first, count, y, offsets, pixels);
  for (int32_t i = 0; i < pixels; ++i) {
    for (uint8_t *at = (uint8_t*)y + offsets[i] + first, *end = at + count; at != end; ++at)
      *at = (uint8_t)tercel_within(*at, low, high);
  }
}

#endif
