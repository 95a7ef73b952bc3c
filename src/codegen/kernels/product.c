// The constants of an integer convolution or dense layer.
#ifndef TERCEL_PRODUCT_C
#define TERCEL_PRODUCT_C

#include <stdint.h>

#include "fixed_point.c"

typedef struct tercel_product tercel_product;

// Turns sums into results, for `count` filters from `first` on and for 1 or 4 pixels. The sums are [filter,
// pixel], and each pixel starts at its offset in `y`.
typedef void (*tercel_finish)(const tercel_product* product, const int32_t* sums, int32_t first,
                              int32_t count, void* y, const int32_t* offsets, int32_t pixels);

// How many sums are made before they are finished.
enum { TERCEL_SUMS = 64 };

struct tercel_product {
  // [filter, stride], or for a depthwise layer [tap, filter]. With zero points, a filter of ones follows.
  const int8_t* weights;
  // Null if all are 0.
  const int8_t* weight_zero_points;
  // It makes up for the zero point of the input, except in a depthwise layer.
  const int32_t* bias;
  const int32_t* multipliers;
  const int8_t* shifts;
  // For a result of floats: each filter's scale and bias.
  const float* reals;
  tercel_finish finish;
  // `step` is 0 if all filters share one multiplier and shift, and otherwise 1.
  int32_t depth, stride, filters, groups, step;
  int32_t input_zero_point, zero_point, low, high;
};

#endif
