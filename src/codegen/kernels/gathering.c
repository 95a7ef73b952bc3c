// How a convolution's windows get into its patch.
#ifndef TERCEL_GATHERING_C
#define TERCEL_GATHERING_C

#include <stdint.h>

#include "patch.c"
#include "window.c"

typedef struct {
  const tercel_window* window;
  tercel_patch patch;
  int32_t x_rows, zero_point;
} tercel_gathering;

// Gives `count` pixels of the patch, from `first` on, the windows of a row's outputs from `column` on.
typedef void (*tercel_gather_function)(const tercel_gathering* from, const uint8_t* x, int32_t first,
                                       int32_t count, int32_t row, int32_t column);

#endif
