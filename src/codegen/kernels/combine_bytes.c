// The operators on two bytes other than a sum and a difference.
#ifndef TERCEL_COMBINE_BYTES_C
#define TERCEL_COMBINE_BYTES_C

#include <stdint.h>

#include "binary.c"

TERCEL_INLINE int32_t tercel_combination(const tercel_binary* how, int32_t u, int32_t v) {
  if (how->kind == TERCEL_MULTIPLY || (how->kind == TERCEL_PRELU && u < 0))
    return tercel_rescale(u * v, how->multiplier, how->shift);
  const int32_t room = how->kind == TERCEL_SQUARED_DIFFERENCE ? 128 : 1;
  u = tercel_rescale(u * room, how->a_multiplier, how->a_shift);
  if (how->kind == TERCEL_PRELU) return u;
  v = tercel_rescale(v * room, how->b_multiplier, how->b_shift);
  if (how->kind == TERCEL_SQUARED_DIFFERENCE)
    return tercel_rescale((u - v) * (u - v), how->multiplier, how->shift);
  return (u > v) == (how->kind == TERCEL_MAXIMUM) ? u : v;
}

static void tercel_combine_bytes(const tercel_binary* how, const uint8_t* a, const uint8_t* b, uint8_t* y,
                                 int32_t count, const int32_t* steps) {
  for (int32_t i = 0; i < count; ++i) {
    const int32_t value =
        tercel_combination(how, a[i * steps[0]] - how->a_zero_point, b[i * steps[1]] - how->b_zero_point);
    y[i * steps[2]] = tercel_to_byte(value, how->zero_point, how->low, how->high);
  }
}

#endif
