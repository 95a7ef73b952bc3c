#ifndef TERCEL_SELECT_C
#define TERCEL_SELECT_C

#include <stddef.h>

#include "loops.c"

/* Copies b's elements of `size` bytes to y wherever the boolean a is `wanted`. */
static void tercel_select(const tercel_loops* loops, const void* a, const void* b, void* y, int wanted,
                          int32_t size) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      if ((tercel_either_byte((const uint8_t*)a + start.a + i * loops->a_step, loops->a_is_constant) != 0) !=
          wanted)
        continue;
      void* const to = (char*)y + (start.y + i * loops->y_step) * size;
      const void* const from = (const char*)b + (start.b + i * loops->b_step) * size;
      /* A copy of a known size takes no call. */
      if (size == 4) {
        tercel_either_copy(to, from, 4, loops->b_is_constant);
      } else {
        tercel_either_copy(to, from, (size_t)size, loops->b_is_constant);
      }
    }
  }
}

#endif
