#ifndef TERCEL_LOG1P_OF_C
#define TERCEL_LOG1P_OF_C

#include <math.h>

#include "float_math.c"

/* log(1 + x), which avr-libc lacks. The quotient undoes the rounding of the sum. */
TERCEL_INLINE float tercel_log1p_of(float x) {
#ifdef __AVR__
  const float sum = 1.0f + x;
  return sum == 1.0f || x == INFINITY ? x : logf(sum) * (x / (sum - 1.0f));
#else
  return log1pf(x);
#endif
}

#endif
