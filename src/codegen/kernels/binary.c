// An operator on two tensors of bytes.
#ifndef TERCEL_BINARY_C
#define TERCEL_BINARY_C

#include <stdint.h>

#include "fixed_point.c"

enum {
  TERCEL_ADD,
  TERCEL_SUBTRACT,
  TERCEL_MULTIPLY,
  TERCEL_SQUARED_DIFFERENCE,
  TERCEL_PRELU,
  TERCEL_MAXIMUM,
  TERCEL_MINIMUM
};

typedef struct {
  int32_t kind;
  int32_t a_zero_point, a_multiplier, a_shift, b_zero_point, b_multiplier, b_shift;
  int32_t multiplier, shift, zero_point, low, high;
} tercel_binary;

TERCEL_INLINE int32_t tercel_combination(const tercel_binary* how, int32_t u, int32_t v) {
  if (how->kind == TERCEL_MULTIPLY || (how->kind == TERCEL_PRELU && u < 0))
    return tercel_rescale(u * v, how->multiplier, how->shift);
  const int32_t room = how->kind <= TERCEL_SUBTRACT             ? (int32_t)1 << 20
                       : how->kind == TERCEL_SQUARED_DIFFERENCE ? 128
                                                                : 1;
  u = tercel_rescale(u * room, how->a_multiplier, how->a_shift);
  if (how->kind == TERCEL_PRELU) return u;
  v = tercel_rescale(v * room, how->b_multiplier, how->b_shift);
  if (how->kind <= TERCEL_SUBTRACT)
    return tercel_rescale(how->kind == TERCEL_ADD ? u + v : u - v, how->multiplier, how->shift);
  if (how->kind == TERCEL_SQUARED_DIFFERENCE)
    return tercel_rescale((u - v) * (u - v), how->multiplier, how->shift);
  return (u > v) == (how->kind == TERCEL_MAXIMUM) ? u : v;
}

// `steps` are those of `a`, `b` and `y`.
static void tercel_combine_bytes(const tercel_binary* how, const uint8_t* a, const uint8_t* b, uint8_t* y,
                                 int32_t count, const int32_t* steps) {
  for (int32_t i = 0; i < count; ++i) {
    const int32_t value =
        tercel_combination(how, a[i * steps[0]] - how->a_zero_point, b[i * steps[1]] - how->b_zero_point);
    y[i * steps[2]] = tercel_to_byte(value, how->zero_point, how->low, how->high);
  }
}

#endif
