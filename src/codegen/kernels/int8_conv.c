// Convolution of bytes, its transpose, and the product of many rows with a matrix.
#ifndef TERCEL_INT8_CONV_C
#define TERCEL_INT8_CONV_C

#include <stdint.h>

#include "dot_four.c"
#include "dot_one.c"
#include "gathering.c"
#include "weight_zero_points.c"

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
TERCEL_APART void tercel_int8_conv(const tercel_window* window, tercel_gather_function gather,
                                   const tercel_product* product, const uint8_t* x, void* y, int32_t* scratch,
                                   int32_t tile, const tercel_pace* pace, int32_t tick) {
  const int32_t filters = product->filters, width = window->output_width;
  const int32_t depth = window->channels / product->groups, group_filters = filters / product->groups;
  const int32_t first_row = tercel_rows_before(pace, tick);
  const int32_t pixels = (tercel_rows_before(pace, tick + 1) - first_row) * width;
  const int32_t ring = pace->y_rows * width * filters;
  tercel_gathering from = {window,
                           {scratch + tercel_least(tile * group_filters, TERCEL_SUMS), tile, product->depth},
                           pace->x_rows,
                           product->input_zero_point};
  for (int32_t first = 0; pixels > 0 && first < filters; first += group_filters, x += depth) {
    int32_t row = first_row, column = 0, offsets[4];
    int32_t offset = tercel_ring_row(row, pace->y_rows) * width * filters;
    from.patch.pixels = tile;
    tercel_clear_patch(&from.patch);
    for (int32_t left = pixels; left > 0; left -= from.patch.pixels) {
      if (left < 4) from.patch.pixels = 1;
      for (int32_t pixel = 0; pixel < from.patch.pixels;) {
        const int32_t count = tercel_least(from.patch.pixels - pixel, width - column);
        gather(&from, x, pixel, count, row, column);
        for (const int32_t end = pixel + count; pixel < end; offset += filters) offsets[pixel++] = offset;
        if ((column += count) < width) continue;
        column = 0;
        ++row;
        if (offset == ring) offset = 0;
      }
      tercel_filter_patch(product, &from.patch, first, first + group_filters, y, offsets, scratch);
    }
  }
}

#endif
