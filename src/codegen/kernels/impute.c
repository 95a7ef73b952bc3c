#ifndef TERCEL_IMPUTE_C
#define TERCEL_IMPUTE_C

#include "broadcast.c"

/* b stands in wherever a is `missing`, which may be NaN. */
static void tercel_impute(const tercel_loops* loops, const float* a, const float* b, float* y,
                          float missing) {
  TERCEL_BROADCAST(u == missing || (u != u && missing != missing) ? v : u)
}

#endif
