#ifndef TERCEL_INDEX_C
#define TERCEL_INDEX_C

#include <stdint.h>

#include "either.c"

/* Element `i` of indices of `bytes` each, 4 or 8, along an axis of `length`. It is -1 if it is out of range.
 */
TERCEL_INLINE int32_t tercel_index(const void* indices, int32_t i, int32_t bytes, int32_t is_constant,
                                   int32_t length) {
  int64_t index;
  if (bytes == 8) {
    tercel_either_copy(&index, (const int64_t*)indices + i, 8, is_constant);
  } else {
    index = is_constant ? tercel_flash_int((const int32_t*)indices + i) : ((const int32_t*)indices)[i];
  }
  if (index < 0) index += length;
  return index >= 0 && index < length ? (int32_t)index : -1;
}

#endif
