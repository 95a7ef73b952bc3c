#ifndef TERCEL_BROADCAST_C
#define TERCEL_BROADCAST_C

#include "loops.c"

/* The body of a kernel that stores `expression` of each u in a and v in b. y may be a or b. */
#define TERCEL_BROADCAST(expression)                                                  \
  const int32_t count = loops->count, a_step = loops->a_step, b_step = loops->b_step, \
                y_step = loops->y_step;                                               \
  for (int32_t line = 0; line < loops->lines; ++line) {                               \
    const tercel_offsets start = tercel_line_start(loops, line);                      \
    const float *p = a + start.a, *q = b + start.b;                                   \
    float* r = y + start.y;                                                           \
    if (a_step == 1 && b_step == 1 && y_step == 1) {                                  \
      for (const float* end = p + count; p != end;) {                                 \
        const float u = TERCEL_A(p++), v = TERCEL_B(q++);                             \
        *r++ = (expression);                                                          \
      }                                                                               \
    } else if (a_step == 1 && b_step == 0 && y_step == 1) {                           \
      for (const float *end = p + count, v = TERCEL_B(q); p != end;) {                \
        const float u = TERCEL_A(p++);                                                \
        *r++ = (expression);                                                          \
      }                                                                               \
    } else {                                                                          \
      for (int32_t i = 0; i < count; ++i) {                                           \
        const float u = TERCEL_A(p + i * a_step), v = TERCEL_B(q + i * b_step);       \
        r[i * y_step] = (expression);                                                 \
      }                                                                               \
    }                                                                                 \
  }

#endif
