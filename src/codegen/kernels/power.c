#ifndef TERCEL_POWER_C
#define TERCEL_POWER_C

#include <math.h>

#include "broadcast.c"
#include "float_math.c"

static void tercel_power(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(powf(u, v))
}

#endif
