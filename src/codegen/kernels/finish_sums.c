#ifndef TERCEL_FINISH_SUMS_C
#define TERCEL_FINISH_SUMS_C

#include <stdint.h>

#include "product.c"

static void tercel_finish_sums(const tercel_product* product, const int32_t* sums, int32_t first,
                               int32_t count, void* y, const int32_t* offsets, int32_t pixels) {
  (void)product;
  for (int32_t filter = first; filter < first + count; ++filter) {
    for (int32_t i = 0; i < pixels; ++i) ((int32_t*)y)[offsets[i] + filter] = *sums++;
  }
}

#endif
