#ifndef TERCEL_PRELU_C
#define TERCEL_PRELU_C

#include "broadcast.c"

static void tercel_prelu(const tercel_loops* loops, const float* a, const float* b, float* y) {
  TERCEL_BROADCAST(u < 0.0f ? u * v : u)
}

#endif
