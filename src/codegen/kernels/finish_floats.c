#ifndef TERCEL_FINISH_FLOATS_C
#define TERCEL_FINISH_FLOATS_C

#include <stdint.h>

#include "product.c"

static void tercel_finish_floats(const tercel_product* product, const int32_t* sums, int32_t first,
                                 int32_t count, void* y, const int32_t* offsets, int32_t pixels) {
  for (int32_t filter = first; filter < first + count; ++filter) {
    const float scale = tercel_flash_float(product->reals + 2 * filter);
    const float bias = tercel_flash_float(product->reals + 2 * filter + 1);
    for (int32_t i = 0; i < pixels; ++i) ((float*)y)[offsets[i] + filter] = (float)*sums++ * scale + bias;
  }
}

#endif
