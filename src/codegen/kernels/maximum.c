#ifndef TERCEL_MAXIMUM_C
#define TERCEL_MAXIMUM_C

#include "broadcast.c"

static void tercel_maximum(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(u > v || u != u ? u : v)
}

#endif
