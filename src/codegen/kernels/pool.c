// Max and average pools over channels-last images.
#ifndef TERCEL_POOL_C
#define TERCEL_POOL_C

#include <math.h>
#include <stdint.h>

#include "larger.c"
#include "sum.c"

enum { TERCEL_POOL_MAX, TERCEL_POOL_AVERAGE, TERCEL_POOL_AVERAGE_WITH_PADDING };

typedef struct {
  int32_t kind, images, channels;
  int32_t height, output_height, row_kernel, row_stride, row_dilation, pad_top, pad_bottom;
  int32_t width, output_width, column_kernel, column_stride, column_dilation, pad_left, pad_right;
} tercel_pool_layer;

// How many taps of a window that begins at `start` come before `position`.
static int32_t tercel_taps_before(int32_t position, int32_t start, int32_t kernel, int32_t dilation) {
  const int32_t taps = position > start ? (position - start + dilation - 1) / dilation : 0;
  return taps < kernel ? taps : kernel;
}

// Pools `rows` by `columns` taps from `x` on, for each channel.
static void tercel_pool_pixel(const tercel_pool_layer* layer, const float* x, int32_t rows, int32_t columns,
                              int32_t divisor, float* y) {
  const int32_t across = layer->column_dilation * layer->channels;
  const int32_t down = layer->row_dilation * layer->width * layer->channels;
  int32_t channel, i, j;
  for (channel = 0; channel < layer->channels; ++channel, ++x) {
    float best = -INFINITY;
    tercel_sum sum = 0;
    for (i = 0; i < rows; ++i) {
      if (layer->kind == TERCEL_POOL_MAX) {
        for (j = 0; j < columns; ++j) best = tercel_larger(best, x[i * down + j * across]);
      } else {
        for (j = 0; j < columns; ++j) sum += x[i * down + j * across];
      }
    }
    y[channel] = layer->kind == TERCEL_POOL_MAX ? best : sum / (float)divisor;
  }
}

// `y` may be `x` if there is no padding at the top or left, and neither axis grows.
static void tercel_pool(const tercel_pool_layer* layer, const float* x, float* y) {
  int32_t image, row, column;
  for (image = 0; image < layer->images; ++image, x += layer->height * layer->width * layer->channels) {
    for (row = 0; row < layer->output_height; ++row) {
      const int32_t top = row * layer->row_stride - layer->pad_top;
      const int32_t above = tercel_taps_before(0, top, layer->row_kernel, layer->row_dilation);
      const int32_t rows =
          tercel_taps_before(layer->height, top, layer->row_kernel, layer->row_dilation) - above;
      for (column = 0; column < layer->output_width; ++column, y += layer->channels) {
        const int32_t kernel = layer->column_kernel, dilation = layer->column_dilation;
        const int32_t left = column * layer->column_stride - layer->pad_left;
        const int32_t before = tercel_taps_before(0, left, kernel, dilation);
        const int32_t columns = tercel_taps_before(layer->width, left, kernel, dilation) - before;
        int32_t first = 0, divisor = rows * columns;
        if (divisor > 0)
          first = (top + above * layer->row_dilation) * layer->width + left + before * dilation;
        if (layer->kind == TERCEL_POOL_AVERAGE_WITH_PADDING) {
          divisor = tercel_taps_before(layer->height + layer->pad_bottom, top, layer->row_kernel,
                                       layer->row_dilation) *
                    tercel_taps_before(layer->width + layer->pad_right, left, kernel, dilation);
        }
        tercel_pool_pixel(layer, x + first * layer->channels, rows, columns, divisor, y);
      }
    }
  }
}

#endif
