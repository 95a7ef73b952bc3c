#ifndef TERCEL_LOOPS_C
#define TERCEL_LOOPS_C

#include <stdint.h>

/* Nested loops over the elements of two inputs, a and b, and an output, y. The innermost is a line of
   `count` elements. For each of the others, from the inside out, `axes` has its size and the steps of a, b
   and y. */
typedef struct {
  int32_t lines, count, a_step, b_step, y_step;
  const int32_t* axes;
} tercel_loops;

typedef struct {
  int32_t a, b, y;
} tercel_offsets;

static inline tercel_offsets tercel_line_start(const tercel_loops* loops, int32_t line) {
  tercel_offsets start = {0, 0, 0};
  for (const int32_t* axis = loops->axes; line != 0; axis += 4) {
    const int32_t position = line % axis[0];
    line /= axis[0];
    start.a += position * axis[1];
    start.b += position * axis[2];
    start.y += position * axis[3];
  }
  return start;
}

#endif
