// A softmax of bytes, whose result counts in steps of 1/256.
#ifndef TERCEL_INT8_SOFTMAX_C
#define TERCEL_INT8_SOFTMAX_C

#include <stdint.h>

#include "fixed_point.c"

// 1 / (1 + x), by three steps of Newton's method. `half` is (1 + x) / 2, and both have 31 bits of fraction.
TERCEL_INLINE int32_t tercel_fixed_reciprocal(int32_t half) {
  int32_t guess = 1515870810 + tercel_high_product(half, -1010580540);
  for (int i = 0; i < 3; ++i)
    guess += 4 * tercel_high_product(guess, ((int32_t)1 << 29) - tercel_high_product(half, guess));
  return guess >= (int32_t)1 << 30 ? 2147483647 : 2 * guess;
}

// Along the middle axis of [outer, length, inner]. `exps` has the exponential of each distance below the
// largest input, for `known` distances; the others count as 0. `y` may be `x`.
TERCEL_APART void tercel_int8_softmax(const int32_t* exps, int32_t known, const uint8_t* x, uint8_t* y,
                                      int32_t outer, int32_t length, int32_t inner) {
  const int32_t end = length * inner;
  for (; outer > 0; --outer, x += end, y += end) {
    for (int32_t column = 0; column < inner; ++column) {
      int32_t largest = 0, shift = 35;
      uint32_t sum = 0;
      for (int32_t i = column; i < end; i += inner) largest = x[i] > largest ? x[i] : largest;
      for (int32_t i = column; i < end; i += inner) {
        if (largest - x[i] < known)
          sum += (uint32_t)tercel_shift_right(tercel_flash_int(exps + (largest - x[i])), 12);
      }
      for (; sum >> 31 == 0; sum <<= 1) --shift;
      const int32_t share = tercel_fixed_reciprocal((int32_t)(sum >> 1));
      for (int32_t i = column; i < end; i += inner) {
        const int32_t power =
            largest - x[i] < known && shift < 32 ? tercel_flash_int(exps + (largest - x[i])) : 0;
        y[i] = tercel_to_byte(tercel_shift_right(tercel_high_product(share, power), tercel_least(shift, 31)),
                              0, 0, 255);
      }
    }
  }
}

#endif
