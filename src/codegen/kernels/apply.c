#ifndef TERCEL_APPLY_C
#define TERCEL_APPLY_C

#include <math.h>
#include <stdint.h>

/* For the functions of the C library. */
static void tercel_apply(const float* x, float* y, int32_t count, float (*function)(float)) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = function(v);
  }
}

#endif
