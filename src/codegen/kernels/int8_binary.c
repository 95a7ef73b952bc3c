// An operator on two tensors of one shape.
#ifndef TERCEL_INT8_BINARY_C
#define TERCEL_INT8_BINARY_C

#include <stdint.h>

#include "binary.c"
#include "pace.c"

// A row has `line` bytes. `y` may be `a` or `b`.
TERCEL_APART void tercel_int8_binary(const tercel_binary* how, const uint8_t* a, const uint8_t* b, uint8_t* y,
                                     int32_t line, const tercel_pace* pace, int32_t tick) {
  int32_t steps[3];
  // A list of values would be a constant, which an AVR keeps in RAM.
  steps[0] = steps[1] = steps[2] = 1;
  for (tercel_run run = tercel_start_runs(pace, tick); tercel_next_run(pace, line, &run);)
    tercel_combine_bytes(how, a + run.x, b + run.z, y + run.y, run.count, steps);
}

#endif
