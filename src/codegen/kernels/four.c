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

TERCEL_INLINE void tercel_store_four(float* to, tercel_four v) {
  to[0] = v.a;
  to[1] = v.b;
  to[2] = v.c;
  to[3] = v.d;
}

TERCEL_INLINE tercel_four tercel_add_scaled(tercel_four sum, float scale, tercel_four v) {
  const tercel_four result = {sum.a + scale * v.a, sum.b + scale * v.b, sum.c + scale * v.c,
                              sum.d + scale * v.d};
  return result;
}

TERCEL_INLINE tercel_four tercel_add_four(tercel_four u, tercel_four v) {
  const tercel_four result = {u.a + v.a, u.b + v.b, u.c + v.c, u.d + v.d};
  return result;
}

// Which bounds of a clamp are in force. NaN passes both.
enum { TERCEL_HAS_LOW = 1, TERCEL_HAS_HIGH = 2 };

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
