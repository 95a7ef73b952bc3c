// One row of bytes times a constant matrix.
#ifndef TERCEL_INT8_DENSE_C
#define TERCEL_INT8_DENSE_C

#include <stdint.h>

#include "dot_one.c"
#include "weight_zero_points.c"

// A long row goes through the patch in parts, to save RAM.
enum { TERCEL_LONGEST_PART = 256 };

// `scratch` has room for the sums, and then for a patch.
TERCEL_APART void tercel_int8_dense(const tercel_product* product, const uint8_t* x, void* y,
                                    int32_t* scratch) {
  const int32_t filters = product->filters, stride = product->stride, offset = 0;
  tercel_patch patch = {scratch + tercel_least(filters, TERCEL_SUMS), 1, 0};
  for (int32_t first = 0; first < filters; first += TERCEL_SUMS) {
    const int32_t count = tercel_least(filters - first, TERCEL_SUMS);
    int32_t total = 0;
    tercel_flash_copy(scratch, product->bias + first, (size_t)count * sizeof *scratch);
    for (int32_t k = 0; k < product->depth; k += TERCEL_LONGEST_PART) {
      if (first == 0 || product->depth > TERCEL_LONGEST_PART) {
        patch.depth = tercel_least(product->depth - k, TERCEL_LONGEST_PART);
        tercel_clear_patch(&patch);
        tercel_put(&patch, 0, 0, x + k, patch.depth);
      }
      tercel_dot_one(&patch, product->weights + first * stride + k, stride, count, scratch);
      if (product->weight_zero_points)
        tercel_dot_one(&patch, product->weights + filters * stride + k, stride, 1, &total);
    }
    if (product->weight_zero_points) tercel_centre_weights(product, scratch, first, count, &total, 1);
    product->finish(product, scratch, first, count, y, &offset, 1);
  }
}

#endif
