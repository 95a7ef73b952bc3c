#ifndef TERCEL_SUBTRACT_C
#define TERCEL_SUBTRACT_C

#include "broadcast.c"

static void tercel_subtract(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(u - v)
}

#endif
