// Convolution of bytes, its transpose, and the product of many rows with a matrix.
#ifndef TERCEL_INT8_CONV_C
#define TERCEL_INT8_CONV_C

#include <stdint.h>

#include "dot_four.c"
#include "dot_one.c"
#include "weight_zero_points.c"
#include "window.c"

// Gives a pixel of the patch the taps of its window, with `depth` channels each.
TERCEL_APART void tercel_gather_window(const tercel_window* window, const tercel_patch* patch, int32_t pixel,
                                       const uint8_t* x, int32_t x_rows, int32_t top, int32_t left,
                                       int32_t depth, int32_t zero_point) {
  const int32_t columns = window->columns, width = window->width, channels = window->channels;
  const int is_spread = window->row_spread * window->column_spread > 1;
  if (is_spread || (top | left) < 0 || top + (window->rows - 1) * window->row_dilation >= window->height ||
      left + (columns - 1) * window->column_dilation >= width) {
    tercel_fill(patch, pixel, zero_point);
  }
  // Usually the taps of a row are one run of bytes.
  const int is_one_run = depth == channels && window->column_dilation == 1 && !is_spread;
  const int32_t first = is_one_run && left < 0 ? -left : 0;
  const int32_t end = is_one_run ? tercel_least(columns, width - left) : columns;
  const int32_t run = is_one_run ? end - first : 1;
  for (int32_t i = 0; i < window->rows; ++i, top += window->row_dilation) {
    if (top < 0 || top >= window->height) continue;
    for (int32_t j = first; j < end; j += run) {
      const int32_t across = left + j * window->column_dilation;
      if (across < 0 || across >= width) continue;
      int32_t at;
      if (is_spread) {
        if (top % window->row_spread != 0 || across % window->column_spread != 0) continue;
        at = top / window->row_spread * ((width - 1) / window->column_spread + 1) +
             across / window->column_spread;
      } else {
        at = tercel_ring_row(top, x_rows) * width + across;
      }
      tercel_put(patch, pixel, (i * columns + j) * depth, x + at * channels, run * depth);
    }
  }
}

TERCEL_INLINE void tercel_dot(const tercel_product* product, const tercel_patch* patch, int32_t first,
                              int32_t count, int32_t* sums) {
  const int8_t* const weights = product->weights + first * product->stride;
  if (patch->pixels == 4) {
    tercel_dot_four(patch, weights, product->bias + first, count, sums);
  } else {
    for (int32_t i = 0; i < count; ++i) sums[i] = tercel_flash_int(product->bias + first + i);
    tercel_dot_one(patch, weights, product->stride, count, sums);
  }
}

// The filters from `first` up to `end`, for the pixels of the patch.
TERCEL_APART void tercel_filter_patch(const tercel_product* product, const tercel_patch* patch, int32_t first,
                                      int32_t end, void* y, const int32_t* offsets, int32_t* sums) {
  const int32_t pixels = patch->pixels, most = pixels == 4 ? TERCEL_SUMS / 4 : TERCEL_SUMS;
  int32_t totals[4];
  if (product->weight_zero_points) tercel_dot(product, patch, product->filters, 1, totals);
  for (; first < end; first += most) {
    const int32_t count = tercel_least(end - first, most);
    tercel_dot(product, patch, first, count, sums);
    if (product->weight_zero_points) tercel_centre_weights(product, sums, first, count, totals, pixels);
    product->finish(product, sums, first, count, y, offsets, pixels);
  }
}

// `scratch` has room for the sums, and then for a patch of `tile` pixels, which is 1 or 4. A pointwise
// layer's `y` may be `x`, if it has one group and no more filters than channels.
TERCEL_APART void tercel_int8_conv(const tercel_window* window, const tercel_product* product,
                                   const uint8_t* x, void* y, int32_t* scratch, int32_t tile,
                                   const tercel_pace* pace, int32_t tick) {
  const int32_t filters = product->filters, width = window->output_width;
  const int32_t depth = window->channels / product->groups, group_filters = filters / product->groups;
  int32_t row = tercel_rows_before(pace, tick), column = 0;
  int32_t left = (tercel_rows_before(pace, tick + 1) - row) * width;
  tercel_patch patch = {scratch + tercel_least(tile * group_filters, TERCEL_SUMS), tile, product->depth};
  if (left > 0) tercel_clear_patch(&patch);
  for (; left > 0; left -= patch.pixels) {
    int32_t offsets[4], tops[4], lefts[4];
    if (left < 4) patch.pixels = 1;
    for (int32_t i = 0; i < patch.pixels; ++i) {
      offsets[i] = (tercel_ring_row(row, pace->y_rows) * width + column) * filters;
      tops[i] = row * window->row_stride - window->pad_top;
      lefts[i] = column * window->column_stride - window->pad_left;
      if (++column == width) column = 0, ++row;
    }
    const uint8_t* group = x;
    for (int32_t first = 0; first < filters; first += group_filters, group += depth) {
      for (int32_t i = 0; i < patch.pixels; ++i) {
        tercel_gather_window(window, &patch, i, group, pace->x_rows, tops[i], lefts[i], depth,
                             product->input_zero_point);
      }
      tercel_filter_patch(product, &patch, first, first + group_filters, y, offsets, scratch);
    }
  }
}

#endif
