// The type in which kernels add up their terms.
#ifndef TERCEL_SUM_C
#define TERCEL_SUM_C

#include "float_math.c"

#ifdef TERCEL_LONG_SUMS
// A float would lose the last terms of this model's longest sums.
typedef double tercel_sum;
#define TERCEL_ADD_PRODUCT(sum, a, b) ((sum) + (a) * (b))
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wdouble-promotion"
#endif
#else
typedef float tercel_sum;
#define TERCEL_ADD_PRODUCT(sum, a, b) TERCEL_FMA(a, b, sum)
#endif

#endif
