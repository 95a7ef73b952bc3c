#ifndef TERCEL_LARGER_C
#define TERCEL_LARGER_C

#include "four.c"

// NaN if either is.
TERCEL_INLINE float tercel_larger(float best, float v) { return v <= best || best != best ? best : v; }

#endif
