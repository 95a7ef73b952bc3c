#ifndef TERCEL_LOOPS_C
#define TERCEL_LOOPS_C

#include <stdint.h>

#include "either.c"

/* Nested loops over the elements of two inputs, a and b, and an output, y. The innermost is a line of
   `count` elements. For each of the others, from the inside out, `axes` has its size and the steps of a, b
   and y. An input that is a constant is read in flash. */
typedef struct {
  int32_t lines, count, a_step, b_step, y_step;
  const int32_t* axes;
  uint8_t a_is_constant, b_is_constant;
} tercel_loops;

typedef struct {
  int32_t a, b, y;
} tercel_offsets;

#define TERCEL_A(at) tercel_either_float(at, loops->a_is_constant)
#define TERCEL_B(at) tercel_either_float(at, loops->b_is_constant)

static inline tercel_offsets tercel_line_start(const tercel_loops* loops, int32_t line) {
  tercel_offsets start = {0, 0, 0};
  for (const int32_t* axis = loops->axes; line != 0; axis += 4) {
    const int32_t size = tercel_flash_int(axis), position = line % size;
    line /= size;
    start.a += position * tercel_flash_int(axis + 1);
    start.b += position * tercel_flash_int(axis + 2);
    start.y += position * tercel_flash_int(axis + 3);
  }
  return start;
}

#endif
