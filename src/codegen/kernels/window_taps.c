// The taps of a window that are not on padding, as a list that serves all channels.
#ifndef TERCEL_WINDOW_TAPS_C
#define TERCEL_WINDOW_TAPS_C

#include <stdint.h>

#include "window.c"

typedef struct {
  // For each tap, where it is in the image and in the weights.
  int32_t *start, *end;
  // To add to the former.
  int32_t shift;
  int was_inside;
} tercel_taps;

// To be called for each column of a row in turn. Away from the edges, the list only moves.
TERCEL_INLINE void tercel_move_taps(tercel_taps* taps, const tercel_window* window, int32_t x_rows,
                                    int32_t row, int32_t column) {
  const int32_t left = column * window->column_stride - window->pad_left, channels = window->channels;
  const int is_inside = left >= 0 && left + (window->columns - 1) * window->column_dilation < window->width;
  if (column > 0 && is_inside && taps->was_inside) {
    taps->shift += window->column_stride * channels;
    return;
  }
  int32_t* next = taps->start;
  for (int32_t i = 0; i < window->rows; ++i) {
    const int32_t down = row * window->row_stride - window->pad_top + i * window->row_dilation;
    if (down < 0 || down >= window->height) continue;
    const int32_t line = tercel_ring_row(down, x_rows) * window->width;
    for (int32_t j = 0, across = left; j < window->columns; ++j, across += window->column_dilation) {
      if (across < 0 || across >= window->width) continue;
      *next++ = (line + across) * channels;
      *next++ = (i * window->columns + j) * channels;
    }
  }
  taps->end = next;
  taps->shift = 0;
  taps->was_inside = is_inside;
}

#endif
