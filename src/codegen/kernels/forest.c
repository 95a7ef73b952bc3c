// An ensemble of decision trees.
#ifndef TERCEL_FOREST_C
#define TERCEL_FOREST_C

#include <math.h>
#include <stdint.h>

#include "either.c"
#include "float_math.c"

enum { TERCEL_FOREST_SUM, TERCEL_FOREST_MIN, TERCEL_FOREST_MAX };

// A tree's numbers. Each of its leaves has WIDTH weights, for the targets from TARGET on.
enum { TERCEL_TREE_ROOT, TERCEL_TREE_LEAVES, TERCEL_TREE_TARGET, TERCEL_TREE_WIDTH, TERCEL_TREE_SIZE };

typedef struct {
  const int32_t* trees;
  // A branch has a threshold and three entries. The first is 4 times its feature, plus 2 if it tests for
  // equality and not for being at most the threshold, plus 1 if NaN passes. Then come its links for passing
  // and failing: twice the distance to the next branch, or one more than twice the number of a leaf.
  const float* thresholds;
  const void* entries;
  // For a minimum or a maximum, NaN is no vote.
  const float* leaves;
  const float* base_values;
  int32_t tree_count, rows, features, targets, stride, aggregate;
  float divisor;
} tercel_forest_layer;

TERCEL_INLINE int32_t tercel_forest_entry(const void* entries, int32_t i, int bytes) {
  uint16_t entry;
  if (bytes == 1) return tercel_flash_byte((const uint8_t*)entries + i);
  if (bytes == 4) return tercel_flash_int((const int32_t*)entries + i);
  tercel_flash_copy(&entry, (const uint16_t*)entries + i, sizeof entry);
  return entry;
}

TERCEL_INLINE int32_t tercel_find_leaf(const tercel_forest_layer* layer, int32_t branch, const float* x,
                                       int bytes) {
  for (;;) {
    const int32_t test = tercel_forest_entry(layer->entries, 3 * branch, bytes);
    const float v = x[test >> 2], threshold = tercel_flash_float(layer->thresholds + branch);
    const int passes = (test & 2 ? v == threshold : v <= threshold) || (test & 1 && v != v);
    const int32_t link = tercel_forest_entry(layer->entries, 3 * branch + 2 - passes, bytes);
    if (link & 1) return link >> 1;
    branch += link >> 1;
  }
}

// `lost` gathers what rounding takes from a sum, so that an even split of the trees stays a tie.
TERCEL_INLINE void tercel_take_vote(float weight, int32_t aggregate, float* score, float* lost) {
  const float before = *score;
  if (aggregate != TERCEL_FOREST_SUM) {
    if (before != before || (aggregate == TERCEL_FOREST_MIN ? weight < before : weight > before))
      *score = weight;
  } else if (weight != 0.0f) {
    const float sum = before + weight, taken = sum - before;
    *score = sum;
    *lost += (before - (sum - taken)) + (weight - taken);
  }
}

// An entry has `bytes`: 1, 2 or 4. `lost` has room for a float for each target.
static void tercel_forest(const tercel_forest_layer* layer, const float* x, float* y, float* lost,
                          int bytes) {
  const int32_t aggregate = layer->aggregate;
  for (int32_t row = 0; row < layer->rows; ++row, x += layer->features, y += layer->stride) {
    const int32_t* tree = layer->trees;
    for (int32_t i = 0; i < layer->targets; ++i) {
      y[i] = aggregate == TERCEL_FOREST_SUM ? 0.0f : NAN;
      lost[i] = 0.0f;
    }
    for (int32_t left = layer->tree_count; left > 0; --left, tree += TERCEL_TREE_SIZE) {
      const int32_t leaf = tercel_find_leaf(layer, tercel_flash_int(tree + TERCEL_TREE_ROOT), x, bytes);
      const int32_t first = tercel_flash_int(tree + TERCEL_TREE_TARGET),
                    width = tercel_flash_int(tree + TERCEL_TREE_WIDTH);
      const float* const weights = layer->leaves + tercel_flash_int(tree + TERCEL_TREE_LEAVES) + leaf * width;
      for (int32_t i = 0; i < width; ++i)
        tercel_take_vote(tercel_flash_float(weights + i), aggregate, y + first + i, lost + first + i);
    }
    for (int32_t i = 0; i < layer->targets; ++i) {
      if (aggregate != TERCEL_FOREST_SUM && y[i] != y[i]) y[i] = 0.0f;
      // Nothing can be said to be lost from an infinite sum.
      if (lost[i] == lost[i]) y[i] += lost[i];
      y[i] = y[i] / layer->divisor + tercel_flash_float(layer->base_values + i);
    }
  }
}

#endif
