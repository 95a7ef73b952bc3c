#ifndef TERCEL_WHOLE_COMPARE_C
#define TERCEL_WHOLE_COMPARE_C

#include "loops.c"
#include "whole.c"

/* `accepted` has the bit 1 for a < b, 2 for a == b and 4 for a > b. y holds booleans. */
static void tercel_whole_compare(const tercel_loops* loops, const void* a, const void* b, void* y,
                                 int accepted, tercel_type type) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      const int64_t u = tercel_load_whole(a, start.a + i * loops->a_step, type, loops->a_is_constant);
      const int64_t v = tercel_load_whole(b, start.b + i * loops->b_step, type, loops->b_is_constant);
      ((uint8_t*)y)[start.y + i * loops->y_step] = (accepted & (u < v ? 1 : u == v ? 2 : 4)) != 0;
    }
  }
}

#endif
