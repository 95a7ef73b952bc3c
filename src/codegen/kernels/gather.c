#ifndef TERCEL_GATHER_C
#define TERCEL_GATHER_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "index.c"

/* x is [outer, length] slices of `bytes` each, and there are `count` indices of `index_bytes`, 4 or 8. An
   index that is out of range reads nothing: its slice has all bits set, which is NaN, or the integer -1. */
static void tercel_gather(const void* x, const void* indices, void* y, int32_t outer, int32_t length,
                          size_t bytes, int32_t count, int32_t index_bytes, int x_is_constant,
                          int indices_are_constant) {
  const char* from = (const char*)x;
  char* to = (char*)y;
  for (; outer > 0; --outer, from += (size_t)length * bytes) {
    for (int32_t i = 0; i < count; ++i, to += bytes) {
      const int32_t index = tercel_index(indices, i, index_bytes, indices_are_constant, length);
      if (index >= 0) {
        tercel_either_copy(to, from + (size_t)index * bytes, bytes, x_is_constant);
      } else {
        memset(to, 0xFF, bytes);
      }
    }
  }
}

#endif
