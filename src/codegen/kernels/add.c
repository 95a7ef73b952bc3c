#ifndef TERCEL_ADD_C
#define TERCEL_ADD_C

#include "broadcast.c"

static void tercel_add(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(u + v)
}

#endif
