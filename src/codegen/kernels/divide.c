#ifndef TERCEL_DIVIDE_C
#define TERCEL_DIVIDE_C

#include "broadcast.c"

static void tercel_divide(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(u / v)
}

#endif
