#ifndef TERCEL_STRIDED_BYTES_C
#define TERCEL_STRIDED_BYTES_C

#include <stddef.h>
#include <string.h>

#include "loops.c"

/* A strided copy of elements of `size` bytes. */
static void tercel_strided_bytes(const tercel_loops* loops, const void* a, void* y, int32_t size) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      memcpy((char*)y + (start.y + i * loops->y_step) * size,
             (const char*)a + (start.a + i * loops->a_step) * size, (size_t)size);
    }
  }
}

#endif
