#ifndef TERCEL_WHOLE_REDUCE_C
#define TERCEL_WHOLE_REDUCE_C

#include <stdint.h>

#include "whole_operation.c"

/* Along the middle axis of [outer, length, inner], which is not empty unless this is a sum. */
static void tercel_whole_reduce(const void* x, void* y, int32_t outer, int32_t length, int32_t inner,
                                int operation, tercel_type type) {
  for (int32_t i = 0; i < outer * inner; ++i) {
    const int32_t first = i / inner * length * inner + i % inner;
    int64_t result = 0;
    for (int32_t n = 0; n < length; ++n) {
      const int64_t v = tercel_load_whole(x, first + n * inner, type, 0);
      result = n == 0 ? v : tercel_whole_operation(result, v, operation);
    }
    tercel_store_whole(y, i, type, result);
  }
}

#endif
