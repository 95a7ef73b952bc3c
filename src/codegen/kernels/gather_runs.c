// Fills a patch where the taps of each row of a window are one run of bytes, as they usually are.
#ifndef TERCEL_GATHER_RUNS_C
#define TERCEL_GATHER_RUNS_C

#include <stdint.h>

#include "gathering.c"

static void tercel_gather_runs(const tercel_gathering* from, const uint8_t* x, int32_t first, int32_t count,
                               int32_t row, int32_t column) {
  const tercel_window* const window = from->window;
  const tercel_patch patch = from->patch;
  const int32_t channels = window->channels, line = window->width * channels,
                run = window->columns * channels;
  const int32_t step = window->column_stride * channels, start = column * step - window->pad_left * channels;
  const int32_t end = first + count;
  int32_t down = row * window->row_stride - window->pad_top;
  const int has_all_rows = down >= 0 && down + (window->rows - 1) * window->row_dilation < window->height;
  const int has_all_columns = start >= 0 && start + (count - 1) * step + run <= line;
  if (!has_all_rows || !has_all_columns) {
    for (int32_t pixel = first, at = start; pixel < end; ++pixel, at += step) {
      if (!has_all_rows || at < 0 || at + run > line) tercel_fill(&patch, pixel, from->zero_point);
    }
  }
  for (int32_t k = 0; k < patch.depth; k += run, down += window->row_dilation) {
    if (down < 0 || down >= window->height) continue;
    const uint8_t* const bytes = x + tercel_ring_row(down, from->x_rows) * line;
    if (has_all_columns && count == 4) {
      tercel_put_four(&patch, k, bytes + start, step, run);
      continue;
    }
    for (int32_t pixel = first, at = start; pixel < end; ++pixel, at += step) {
      const int32_t skipped = at < 0 ? -at : 0, length = tercel_least(run, line - at) - skipped;
      if (length > 0) tercel_put(&patch, pixel, k + skipped, bytes + (at + skipped), length);
    }
  }
}

#endif
