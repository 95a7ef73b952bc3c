#ifndef TERCEL_APPLY_C
#define TERCEL_APPLY_C

#include <math.h>
#include <stdint.h>

/* avr-libc's functions for float are other names for those for double. */
#ifdef __AVR__
typedef double (*tercel_function)(double);
#else
typedef float (*tercel_function)(float);
#endif

/* For the functions of the C library. */
static void tercel_apply(const float* x, float* y, int32_t count, tercel_function function) {
  for (const float* end = x + count; x != end;) {
    const float v = *x++;
    *y++ = function(v);
  }
}

#endif
