#ifndef TERCEL_SELECT_C
#define TERCEL_SELECT_C

#include "loops.c"

/* Copies b to y wherever the boolean a is `wanted`. */
static void tercel_select(const tercel_loops* loops, const void* a, const float* b, float* y, int wanted) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      if ((((const uint8_t*)a)[start.a + i * loops->a_step] != 0) == wanted) {
        y[start.y + i * loops->y_step] = b[start.b + i * loops->b_step];
      }
    }
  }
}

#endif
