// A window over a channels-last image of bytes.
#ifndef TERCEL_WINDOW_C
#define TERCEL_WINDOW_C

#include <stdint.h>

#include "pace.c"

typedef struct {
  int32_t height, width, channels, output_width;
  int32_t rows, row_stride, row_dilation, pad_top;
  int32_t columns, column_stride, column_dilation, pad_left;
  // A transposed convolution sees its input's pixels so far apart, which `height` and `width` allow for.
  int32_t row_spread, column_spread;
} tercel_window;

#endif
