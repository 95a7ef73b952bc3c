// Which rows of its result a layer computes in a call. Layers that roll take turns, a band of rows in each
// tick, and the images between them are rings that hold only the rows that are still needed.
#ifndef TERCEL_PACE_C
#define TERCEL_PACE_C

#include <stdint.h>

#include "fixed_point.c"

typedef struct {
  // Row r is due at the time lag + r * period, and a tick lasts `band`.
  int32_t lag, period, band, height;
  // The rows that fit in the first input, the second, and the result.
  int32_t x_rows, z_rows, y_rows;
} tercel_pace;

TERCEL_APART int32_t tercel_rows_before(const tercel_pace* pace, int32_t tick) {
  const int32_t time = tick * pace->band - pace->lag;
  return time <= 0 ? 0 : tercel_least((time + pace->period - 1) / pace->period, pace->height);
}

// Many processors divide slowly, and most images are whole.
TERCEL_INLINE int32_t tercel_ring_row(int32_t row, int32_t rows) { return row < rows ? row : row % rows; }

// For an element-wise layer: elements that lie side by side in all three rings, and where they start in each.
typedef struct {
  int32_t row, end, count, x, z, y;
} tercel_run;

TERCEL_INLINE tercel_run tercel_start_runs(const tercel_pace* pace, int32_t tick) {
  const tercel_run run = {tercel_rows_before(pace, tick), tercel_rows_before(pace, tick + 1), 0, 0, 0, 0};
  return run;
}

// A row has `line` elements. Returns 0 after the tick's last run.
TERCEL_APART int tercel_next_run(const tercel_pace* pace, int32_t line, tercel_run* run) {
  const int32_t x = tercel_ring_row(run->row, pace->x_rows), z = tercel_ring_row(run->row, pace->z_rows);
  const int32_t y = tercel_ring_row(run->row, pace->y_rows);
  const int32_t rows = tercel_least(tercel_least(run->end - run->row, pace->x_rows - x),
                                    tercel_least(pace->z_rows - z, pace->y_rows - y));
  run->row += rows;
  run->count = rows * line;
  run->x = x * line;
  run->z = z * line;
  run->y = y * line;
  return rows > 0;
}

#endif
