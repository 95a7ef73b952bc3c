#ifndef TERCEL_LOGIC_C
#define TERCEL_LOGIC_C

#include "loops.c"

/* On booleans. Bit n of `truths` is the result when n of the two operands are true. */
static void tercel_logic(const tercel_loops* loops, const void* a, const void* b, void* y, int truths) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      const int u =
          tercel_either_byte((const uint8_t*)a + start.a + i * loops->a_step, loops->a_is_constant) != 0;
      const int v =
          tercel_either_byte((const uint8_t*)b + start.b + i * loops->b_step, loops->b_is_constant) != 0;
      ((uint8_t*)y)[start.y + i * loops->y_step] = (truths >> (u + v)) & 1;
    }
  }
}

#endif
