// Any function of one byte.
#ifndef TERCEL_INT8_TABLE_C
#define TERCEL_INT8_TABLE_C

#include <stdint.h>

#include "pace.c"

// A row has `line` bytes. `y` may be `x`.
TERCEL_APART void tercel_int8_table(const uint8_t* table, const void* x, void* y, int32_t line,
                                    const tercel_pace* pace, int32_t tick) {
  for (tercel_run run = tercel_start_runs(pace, tick); tercel_next_run(pace, line, &run);) {
    uint8_t* to = (uint8_t*)y + run.y;
    for (const uint8_t *from = (const uint8_t*)x + run.x, *end = from + run.count; from != end;)
      *to++ = tercel_flash_byte(table + *from++);
  }
}

#endif
