#ifndef TERCEL_STRIDED_BYTES_C
#define TERCEL_STRIDED_BYTES_C

#include <stddef.h>
#include <stdint.h>

#include "loops.c"

/* A strided copy of elements of `size` bytes. */
static void tercel_strided_bytes(const tercel_loops* loops, const void* a, void* y, int32_t size) {
  /* A store of a byte may alias the settings, so they are read first. */
  const int32_t count = loops->count, a_step = loops->a_step * size, y_step = loops->y_step * size;
  const int32_t is_constant = loops->a_is_constant;
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    const uint8_t* const from = (const uint8_t*)a + start.a * size;
    uint8_t* const to = (uint8_t*)y + start.y * size;
    if (a_step == size && y_step == size) {
      tercel_either_copy(to, from, (size_t)(count * size), is_constant);
    } else if (size == 1) {
      for (int32_t i = 0; i < count; ++i) to[i * y_step] = tercel_either_byte(from + i * a_step, is_constant);
    } else {
      for (int32_t i = 0; i < count; ++i)
        tercel_either_copy(to + i * y_step, from + i * a_step, (size_t)size, is_constant);
    }
  }
}

#endif
