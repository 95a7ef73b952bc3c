#ifndef TERCEL_COMPARE_C
#define TERCEL_COMPARE_C

#include "loops.c"

/* `accepted` has the bit 1 for a < b, 2 for a == b, 4 for a > b and 8 for none of these. y holds booleans. */
static void tercel_compare(const tercel_loops* loops, const float* a, const float* b, void* y, int accepted) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      const float u = TERCEL_A(a + start.a + i * loops->a_step),
                  v = TERCEL_B(b + start.b + i * loops->b_step);
      ((uint8_t*)y)[start.y + i * loops->y_step] = (accepted & (u < v ? 1 : u == v ? 2 : u > v ? 4 : 8)) != 0;
    }
  }
}

#endif
