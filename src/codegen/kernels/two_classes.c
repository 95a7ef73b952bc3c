#ifndef TERCEL_TWO_CLASSES_C
#define TERCEL_TWO_CLASSES_C

#include <stdint.h>

#include "flash.c"

/* Each row of two has a score s in its first place, and becomes [total - s, s]. Unless `y` is null, it gets
   the second constant label if s is above `threshold`, and otherwise the first. */
static void tercel_two_classes(float* scores, const int64_t* labels, int64_t* y, int32_t rows, float total,
                               float threshold) {
  for (; rows > 0; --rows, scores += 2) {
    scores[1] = scores[0];
    scores[0] = total - scores[1];
    if (y) tercel_flash_copy(y++, labels + (scores[1] > threshold), sizeof *y);
  }
}

#endif
