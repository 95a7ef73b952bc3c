// From a sum of bytes to their average.
#ifndef TERCEL_AVERAGE_C
#define TERCEL_AVERAGE_C

#include <stdint.h>

#include "fixed_point.c"

typedef struct {
  int32_t input_zero_point, multiplier, shift;
  // After the multiplier, a sum is divided by this, and if `by_count` by the number of its terms.
  int32_t divisor, by_count;
  int32_t zero_point, low, high;
} tercel_average;

static uint8_t tercel_average_of(const tercel_average* how, int32_t sum, int32_t count) {
  const int32_t divisor = how->by_count && count > 0 ? how->divisor * count : how->divisor;
  sum = tercel_rescale(sum - count * how->input_zero_point, how->multiplier, how->shift);
  return tercel_to_byte((sum < 0 ? sum - divisor / 2 : sum + divisor / 2) / divisor, how->zero_point,
                        how->low, how->high);
}

#endif
