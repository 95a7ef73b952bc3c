// Float arithmetic that does not depend on the compiler's options.
#ifndef TERCEL_FLOAT_MATH_C
#define TERCEL_FLOAT_MATH_C

#include <math.h>

#include "flash.c"

// On an AVR, double is float, and <math.h> is written in terms of it.
#if defined(__AVR__) && defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wdouble-promotion"
#endif

// a * b + c. With -std=c99, GCC fuses the two only if it is told to.
#if defined(__GNUC__) && defined(__FP_FAST_FMAF)
#define TERCEL_FMA(a, b, c) __builtin_fmaf(a, b, c)
#else
#define TERCEL_FMA(a, b, c) ((a) * (b) + (c))
#endif

#endif
