// Reads an array that may or may not be a constant. Where flash is ordinary memory, the test compiles to
// nothing.
#ifndef TERCEL_EITHER_C
#define TERCEL_EITHER_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "flash.c"

TERCEL_INLINE uint8_t tercel_either_byte(const void* at, int32_t is_constant) {
  return is_constant ? tercel_flash_byte(at) : *(const uint8_t*)at;
}

TERCEL_INLINE void tercel_either_copy(void* to, const void* from, size_t bytes, int32_t is_constant) {
  if (is_constant) {
    tercel_flash_copy(to, from, bytes);
  } else {
    memcpy(to, from, bytes);
  }
}

#endif
