// The largest or smallest few along an axis, in order.
#ifndef TERCEL_TOP_K_C
#define TERCEL_TOP_K_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "whole.c"

// x is [outer, length, inner], and the results are [outer, k, inner]. An element has `size` bytes.
typedef struct {
  int32_t outer, length, inner, k, takes_largest, size;
} tercel_top_k_layer;

// Whether position i of a lane comes after j in the result. NaN is the largest, and equals keep their order.
static int tercel_ranks_after(const tercel_top_k_layer* layer, const void* lane, int32_t i, int32_t j,
                              tercel_type type) {
  int order;
  if (type == TERCEL_FLOAT32) {
    const float u = ((const float*)lane)[i * layer->inner], v = ((const float*)lane)[j * layer->inner];
    order = u < v ? -1 : u > v ? 1 : (u != u) - (v != v);
  } else {
    const int64_t u = tercel_load_whole(lane, i * layer->inner, type, 0),
                  v = tercel_load_whole(lane, j * layer->inner, type, 0);
    order = (u > v) - (u < v);
  }
  return order == 0 ? i > j : (order < 0) == layer->takes_largest;
}

// Puts `position` at `hole` or below it, in a heap of `count` whose top comes last in the result.
static void tercel_sift(const tercel_top_k_layer* layer, const void* lane, int32_t* heap, int32_t count,
                        int32_t hole, int32_t position, tercel_type type) {
  for (int32_t child = 2 * hole + 1; child < count; hole = child, child = 2 * child + 1) {
    if (child + 1 < count && tercel_ranks_after(layer, lane, heap[child + 1], heap[child], type)) ++child;
    if (!tercel_ranks_after(layer, lane, heap[child], position, type)) break;
    heap[hole] = heap[child];
  }
  heap[hole] = position;
}

// `values` or `indices` may be null. `heap` has room for k.
static void tercel_top_k(const tercel_top_k_layer* layer, const void* x, void* values, int64_t* indices,
                         int32_t* heap, tercel_type type) {
  const int32_t inner = layer->inner, k = layer->k, size = layer->size;
  for (int32_t n = 0; n < layer->outer * inner; ++n) {
    const char* const lane = (const char*)x + (n / inner * layer->length * inner + n % inner) * size;
    for (int32_t i = k - 1; i >= 0; --i) tercel_sift(layer, lane, heap, k, i, i, type);
    for (int32_t i = k; i < layer->length; ++i) {
      if (tercel_ranks_after(layer, lane, heap[0], i, type)) tercel_sift(layer, lane, heap, k, 0, i, type);
    }
    for (int32_t i = k - 1; i >= 0; --i) {
      const int32_t to = (n / inner * k + i) * inner + n % inner;
      if (indices) indices[to] = heap[0];
      if (values) memcpy((char*)values + to * size, lane + heap[0] * inner * size, (size_t)size);
      tercel_sift(layer, lane, heap, i, 0, heap[i], type);
    }
  }
}

#endif
