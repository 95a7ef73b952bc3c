#ifndef TERCEL_ONE_HOT_C
#define TERCEL_ONE_HOT_C

#include <stdint.h>

#include "whole.c"
#include "whole_part.c"

/* A row for each element of x, with 1 at the first constant category that it equals. NaN equals none. */
static void tercel_one_hot(const void* x, const int64_t* categories, float* y, int32_t count, int32_t length,
                           tercel_type type) {
  for (int32_t i = 0; i < count; ++i) {
    const float real = type == TERCEL_FLOAT32 ? ((const float*)x)[i] : 0.0f;
    const int64_t key = type == TERCEL_FLOAT32 ? tercel_whole_part(real) : tercel_load_whole(x, i, type, 0);
    int is_sought = real == real;
    for (int32_t n = 0; n < length; ++n) {
      const int is_found = is_sought && key == tercel_load_whole(categories, n, TERCEL_INT64, 1);
      *y++ = is_found ? 1.0f : 0.0f;
      is_sought &= !is_found;
    }
  }
}

#endif
