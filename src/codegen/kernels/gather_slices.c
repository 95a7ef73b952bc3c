#ifndef TERCEL_GATHER_SLICES_C
#define TERCEL_GATHER_SLICES_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "slices.c"

/* A tuple that is out of range reads nothing: its slice has all bits set, which is NaN, or the integer -1. */
static void tercel_gather_slices(const tercel_slices* slices, const void* x, const void* indices, void* y) {
  const int32_t bytes = slices->bytes;
  for (int32_t tuple = 0; tuple < slices->batches * slices->count; ++tuple) {
    const int32_t slice = tercel_picked_slice(slices, indices, tuple);
    if (slice < 0) {
      memset((char*)y + tuple * bytes, 0xFF, (size_t)bytes);
    } else {
      tercel_either_copy((char*)y + tuple * bytes, (const char*)x + slice * bytes, (size_t)bytes,
                         slices->source_is_constant);
    }
  }
}

#endif
