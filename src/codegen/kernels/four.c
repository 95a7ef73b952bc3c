// Four floats that the compiler keeps in registers: the unit that the dense and convolution kernels block by.
#ifndef TERCEL_FOUR_C
#define TERCEL_FOUR_C

#include <stdint.h>

#include "flash.c"
#include "sum.c"

typedef struct {
  tercel_sum a, b, c, d;
} tercel_four;

TERCEL_INLINE tercel_four tercel_load_four(const float* from) {
  const tercel_four v = {from[0], from[1], from[2], from[3]};
  return v;
}

TERCEL_INLINE tercel_four tercel_flash_four(const float* from) {
  const tercel_four v = {tercel_flash_float(from), tercel_flash_float(from + 1), tercel_flash_float(from + 2),
                         tercel_flash_float(from + 3)};
  return v;
}

TERCEL_INLINE tercel_four tercel_either_four(const float* from, int32_t is_constant) {
  return is_constant ? tercel_flash_four(from) : tercel_load_four(from);
}

TERCEL_INLINE void tercel_store_four(float* to, tercel_four v) {
  to[0] = v.a;
  to[1] = v.b;
  to[2] = v.c;
  to[3] = v.d;
}

TERCEL_INLINE tercel_four tercel_add_scaled(tercel_four sum, float scale, tercel_four v) {
  const tercel_four result = {TERCEL_ADD_PRODUCT(sum.a, scale, v.a), TERCEL_ADD_PRODUCT(sum.b, scale, v.b),
                              TERCEL_ADD_PRODUCT(sum.c, scale, v.c), TERCEL_ADD_PRODUCT(sum.d, scale, v.d)};
  return result;
}

TERCEL_INLINE tercel_four tercel_add_products(tercel_four sum, const float* x, tercel_four w) {
  const tercel_four result = {TERCEL_ADD_PRODUCT(sum.a, x[0], w.a), TERCEL_ADD_PRODUCT(sum.b, x[1], w.b),
                              TERCEL_ADD_PRODUCT(sum.c, x[2], w.c), TERCEL_ADD_PRODUCT(sum.d, x[3], w.d)};
  return result;
}

TERCEL_INLINE tercel_four tercel_add_four(tercel_four u, tercel_four v) {
  const tercel_four result = {u.a + v.a, u.b + v.b, u.c + v.c, u.d + v.d};
  return result;
}

// These two touch only the first `count` floats, if that is fewer than four.
TERCEL_INLINE tercel_four tercel_load_some(const float* from, int32_t count, int32_t is_constant) {
  if (count < 4) {
    const tercel_four v = {tercel_either_float(from, is_constant),
                           count > 1 ? tercel_either_float(from + 1, is_constant) : 0,
                           count > 2 ? tercel_either_float(from + 2, is_constant) : 0, 0};
    return v;
  }
  return tercel_either_four(from, is_constant);
}

TERCEL_INLINE void tercel_store_some(float* to, tercel_four v, int32_t count) {
  if (count >= 4) {
    tercel_store_four(to, v);
    return;
  }
  to[0] = v.a;
  if (count > 1) to[1] = v.b;
  if (count > 2) to[2] = v.c;
}

// How a layer ends: which bounds of a clamp are in force, and where its residual lies. NaN passes both
// bounds.
enum { TERCEL_HAS_LOW = 1, TERCEL_HAS_HIGH = 2, TERCEL_CONSTANT_RESIDUAL = 4 };

TERCEL_INLINE tercel_four tercel_at_least(tercel_four v, float low) {
  const tercel_four result = {v.a < low ? low : v.a, v.b < low ? low : v.b, v.c < low ? low : v.c,
                              v.d < low ? low : v.d};
  return result;
}

TERCEL_INLINE tercel_four tercel_at_most(tercel_four v, float high) {
  const tercel_four result = {v.a > high ? high : v.a, v.b > high ? high : v.b, v.c > high ? high : v.c,
                              v.d > high ? high : v.d};
  return result;
}

#endif
