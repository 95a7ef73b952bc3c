// An operator on two tensors of bytes that broadcast.
#ifndef TERCEL_INT8_BROADCAST_C
#define TERCEL_INT8_BROADCAST_C

#include <stdint.h>

#include "binary.c"
#include "loops.c"

TERCEL_APART void tercel_int8_broadcast(const tercel_binary* how, const tercel_loops* loops, const uint8_t* a,
                                        const uint8_t* b, uint8_t* y) {
  const int32_t steps[3] = {loops->a_step, loops->b_step, loops->y_step};
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    how->line(how, a + start.a, b + start.b, y + start.y, loops->count, steps);
  }
}

#endif
