#ifndef TERCEL_STRIDED_COPY_C
#define TERCEL_STRIDED_COPY_C

#include "loops.c"

static void tercel_strided_copy(const tercel_loops* loops, const float* a, float* y) {
  const int32_t count = loops->count, a_step = loops->a_step, y_step = loops->y_step;
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    const float* from = a + start.a;
    float* to = y + start.y;
    for (int32_t i = 0; i < count; ++i) to[i * y_step] = TERCEL_A(from + i * a_step);
  }
}

#endif
