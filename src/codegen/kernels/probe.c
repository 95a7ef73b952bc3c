// Shows a self-test what a layer has just computed.
#ifndef TERCEL_PROBE_C
#define TERCEL_PROBE_C

#include <stddef.h>
#include <stdint.h>

#include "pace.c"

// A row has `line` elements of `size` bytes.
TERCEL_APART void tercel_probe(void (*probe)(int, const void*, int32_t, int32_t), int layer, const void* y,
                               int32_t line, int32_t size, const tercel_pace* pace, int32_t tick) {
  if (!probe) return;
  for (int32_t row = tercel_rows_before(pace, tick); row < tercel_rows_before(pace, tick + 1); ++row)
    probe(layer, (const uint8_t*)y + tercel_ring_row(row, pace->y_rows) * line * size, row * line, line);
}

#endif
