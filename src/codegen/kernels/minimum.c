#ifndef TERCEL_MINIMUM_C
#define TERCEL_MINIMUM_C

#include "broadcast.c"

static void tercel_minimum(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(u < v || u != u ? u : v)
}

#endif
