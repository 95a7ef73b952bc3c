#ifndef TERCEL_WHOLE_RUNNING_SUM_C
#define TERCEL_WHOLE_RUNNING_SUM_C

#include <stdint.h>

#include "whole.c"

/* Along the middle axis of [outer, length, inner]. y may be x. */
static void tercel_whole_running_sum(const void* x, void* y, int32_t outer, int32_t length, int32_t inner,
                                     int exclusive, int backwards, tercel_type type) {
  for (int32_t lane = 0; lane < outer * inner; ++lane) {
    const int32_t first = lane / inner * length * inner + lane % inner;
    uint64_t sum = 0;
    for (int32_t n = 0; n < length; ++n) {
      const int32_t i = first + (backwards ? length - 1 - n : n) * inner;
      const uint64_t before = sum;
      sum += (uint64_t)tercel_load_whole(x, i, type, 0);
      tercel_store_whole(y, i, type, (int64_t)(exclusive ? before : sum));
    }
  }
}

#endif
