// Fills a patch a tap at a time, for groups, dilation along a row, and a transposed convolution.
#ifndef TERCEL_GATHER_TAPS_C
#define TERCEL_GATHER_TAPS_C

#include <stdint.h>

#include "gathering.c"

static void tercel_gather_taps(const tercel_gathering* from, const uint8_t* x, int32_t first, int32_t count,
                               int32_t row, int32_t column) {
  const tercel_window* const window = from->window;
  const int32_t depth = from->patch.depth / (window->rows * window->columns);
  const int32_t width = (window->width - 1) / window->column_spread + 1;
  for (int32_t pixel = first; pixel < first + count; ++pixel, ++column) {
    tercel_fill(&from->patch, pixel, from->zero_point);
    for (int32_t i = 0; i < window->rows; ++i) {
      const int32_t down = row * window->row_stride - window->pad_top + i * window->row_dilation;
      if (down < 0 || down >= window->height || down % window->row_spread != 0) continue;
      const int32_t line = tercel_ring_row(down / window->row_spread, from->x_rows) * width;
      for (int32_t j = 0; j < window->columns; ++j) {
        const int32_t across =
            column * window->column_stride - window->pad_left + j * window->column_dilation;
        if (across < 0 || across >= window->width || across % window->column_spread != 0) continue;
        tercel_put(&from->patch, pixel, (i * window->columns + j) * depth,
                   x + (line + across / window->column_spread) * window->channels, depth);
      }
    }
  }
}

#endif
