#ifndef TERCEL_WEIGHT_ZERO_POINTS_C
#define TERCEL_WEIGHT_ZERO_POINTS_C

#include <stdint.h>

#include "product.c"

// Takes from each sum its weights' zero point times the total of that pixel's inputs.
static void tercel_centre_weights(const tercel_product* product, int32_t* sums, int32_t first, int32_t count,
                                  const int32_t* totals, int32_t pixels) {
  for (int32_t filter = first; filter < first + count; ++filter) {
    const int32_t zero_point = tercel_flash_int8(product->weight_zero_points + filter);
    for (int32_t i = 0; i < pixels; ++i) *sums++ -= zero_point * totals[i];
  }
}

#endif
