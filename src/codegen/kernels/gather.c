#ifndef TERCEL_GATHER_C
#define TERCEL_GATHER_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* x is [outer, length] slices of `bytes` each, and there are `count` indices of `index_bytes`, 4 or 8. An
   index that is out of range reads nothing: its slice has all bits set, which is NaN, or the integer -1. */
static void tercel_gather(const void* x, const void* indices, void* y, int32_t outer, int32_t length,
                          size_t bytes, int32_t count, int32_t index_bytes) {
  const char* from = (const char*)x;
  char* to = (char*)y;
  for (; outer > 0; --outer, from += (size_t)length * bytes) {
    for (int32_t i = 0; i < count; ++i, to += bytes) {
      int64_t index = index_bytes == 8 ? ((const int64_t*)indices)[i] : ((const int32_t*)indices)[i];
      if (index < 0) index += length;
      if (index >= 0 && index < length) {
        memcpy(to, from + (size_t)index * bytes, bytes);
      } else {
        memset(to, 0xFF, bytes);
      }
    }
  }
}

#endif
