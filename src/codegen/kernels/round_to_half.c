#ifndef TERCEL_ROUND_TO_HALF_C
#define TERCEL_ROUND_TO_HALF_C

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "float_math.c"

/* To the nearest float16 or bfloat16, as a float. A tie goes to the even one. y may be x. */
static void tercel_round_to_half(const float* x, float* y, int32_t count, int is_bfloat16) {
  const int dropped = is_bfloat16 ? 16 : 13;
  const uint32_t unit = (uint32_t)1 << dropped;
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    float size = fabsf(v);
    if (!is_bfloat16 && size < 6.103515625e-5f) {
      /* Small float16s are the multiples of 2^-24, as are the floats from 0.5 to 1. */
      const volatile float sum = size + 0.5f;
      size = sum - 0.5f;
    } else if (size == size) {
      uint32_t bits;
      memcpy(&bits, &size, sizeof bits);
      bits = (bits + unit / 2 - 1 + (bits >> dropped & 1)) & ~(unit - 1);
      memcpy(&size, &bits, sizeof bits);
      if (!is_bfloat16 && size > 65504.0f) size = INFINITY;
    }
    *y++ = copysignf(size, v);
  }
}

#endif
