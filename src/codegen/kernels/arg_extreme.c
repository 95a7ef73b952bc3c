#ifndef TERCEL_ARG_EXTREME_C
#define TERCEL_ARG_EXTREME_C

#include <stdint.h>

/* Where along the middle axis of [outer, length, inner] `sign` times x is greatest. NaN beats every number.
   Of equals, the first wins, or with `takes_last` the last. */
static void tercel_arg_extreme(const float* x, int64_t* y, int32_t outer, int32_t length, int32_t inner,
                               float sign, int32_t takes_last) {
  for (; outer > 0; --outer, x += length * inner) {
    for (int32_t column = 0; column < inner; ++column) {
      int32_t position = takes_last ? length - 1 : 0;
      float best = sign * x[position * inner + column];
      for (int32_t n = 1; n < length && best == best; ++n) {
        const int32_t i = takes_last ? length - 1 - n : n;
        const float next = sign * x[i * inner + column];
        if (next <= best) continue;
        best = next;
        position = i;
      }
      *y++ = position;
    }
  }
}

#endif
