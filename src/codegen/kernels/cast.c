#ifndef TERCEL_CAST_C
#define TERCEL_CAST_C

#include <stdint.h>

#include "whole.c"
#include "whole_part.c"

/* Between two types that differ. */
static void tercel_cast(const void* x, void* y, int32_t count, tercel_type from, tercel_type to) {
  for (int32_t i = 0; i < count; ++i) {
    if (from == TERCEL_FLOAT32) {
      const float v = ((const float*)x)[i];
      tercel_store_whole(y, i, to, to == TERCEL_BOOL ? v != 0.0f : tercel_whole_part(v));
      continue;
    }
    const int64_t whole = tercel_load_whole(x, i, from, 0);
    if (to == TERCEL_FLOAT32) {
      ((float*)y)[i] = whole == (int32_t)whole ? (float)(int32_t)whole : (float)whole;
    } else {
      tercel_store_whole(y, i, to, whole);
    }
  }
}

#endif
