#ifndef TERCEL_MULTIPLY_C
#define TERCEL_MULTIPLY_C

#include "broadcast.c"

static void tercel_multiply(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(u * v)
}

#endif
