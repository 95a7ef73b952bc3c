#ifndef TERCEL_SCATTER_SLICES_C
#define TERCEL_SCATTER_SLICES_C

#include <stddef.h>
#include <stdint.h>

#include "slices.c"

enum { TERCEL_SCATTER_NONE, TERCEL_SCATTER_ADD, TERCEL_SCATTER_MUL, TERCEL_SCATTER_MAX, TERCEL_SCATTER_MIN };

/* Only floats have a `reduction`. A tuple that is out of range writes nothing. */
static void tercel_scatter_slices(const tercel_slices* slices, const void* updates, const void* indices,
                                  void* y, int reduction) {
  const int32_t bytes = slices->bytes, floats = bytes / 4;
  for (int32_t tuple = 0; tuple < slices->count; ++tuple) {
    const int32_t slice = tercel_picked_slice(slices, indices, tuple);
    if (slice < 0) continue;
    if (reduction == TERCEL_SCATTER_NONE) {
      tercel_either_copy((char*)y + slice * bytes, (const char*)updates + tuple * bytes, (size_t)bytes,
                         slices->source_is_constant);
      continue;
    }
    for (int32_t i = 0; i < floats; ++i) {
      float* const to = (float*)y + slice * floats + i;
      const float u = *to, v = tercel_either_float((const float*)updates + tuple * floats + i,
                                                   slices->source_is_constant);
      if (reduction == TERCEL_SCATTER_ADD || reduction == TERCEL_SCATTER_MUL) {
        *to = reduction == TERCEL_SCATTER_ADD ? u + v : u * v;
      } else if (v != v || (reduction == TERCEL_SCATTER_MAX ? v > u : v < u)) {
        *to = v;
      }
    }
  }
}

#endif
