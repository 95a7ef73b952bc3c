// From signed bytes to the unsigned ones that the kernels take, and back.
#ifndef TERCEL_INT8_FLIP_C
#define TERCEL_INT8_FLIP_C

#include <stdint.h>

#include "pace.c"

// A row has `line` bytes. `y` may be `x`.
TERCEL_APART void tercel_int8_flip(const void* x, void* y, int32_t line, const tercel_pace* pace,
                                   int32_t tick) {
  for (tercel_run run = tercel_start_runs(pace, tick); tercel_next_run(pace, line, &run);) {
    const uint8_t *from = (const uint8_t*)x + run.x, *end = from + run.count;
    uint8_t* to = (uint8_t*)y + run.y;
#ifdef TERCEL_DSP
    for (const uint8_t* const stop = from + (run.count & ~3); from != stop; from += 4, to += 4) {
      const uint32_t quad = tercel_load_quad(from) ^ 0x80808080u;
      memcpy(to, &quad, 4);
    }
#endif
    while (from != end) *to++ = *from++ ^ 0x80;
  }
}

#endif
