// What GatherND and ScatterND share.
#ifndef TERCEL_SLICES_C
#define TERCEL_SLICES_C

#include <stdint.h>

#include "index.c"

// Each of `batches` has `count` tuples of `depth` indices, which pick a slice of `bytes` along `sizes`.
typedef struct {
  const int32_t* sizes;
  int32_t batches, count, depth, bytes, index_bytes;
  uint8_t indices_are_constant, source_is_constant;
} tercel_slices;

// The number of the slice that a tuple picks, or -1 if an index is out of range.
static int32_t tercel_picked_slice(const tercel_slices* slices, const void* indices, int32_t tuple) {
  int32_t slice = tuple / slices->count;
  for (int32_t axis = 0; axis < slices->depth; ++axis) {
    const int32_t size = tercel_flash_int(slices->sizes + axis);
    const int32_t index = tercel_index(indices, tuple * slices->depth + axis, slices->index_bytes,
                                       slices->indices_are_constant, size);
    if (index < 0) return -1;
    slice = slice * size + index;
  }
  return slice;
}

#endif
