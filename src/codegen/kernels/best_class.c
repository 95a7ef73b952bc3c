#ifndef TERCEL_BEST_CLASS_C
#define TERCEL_BEST_CLASS_C

#include <stdint.h>

#include "flash.c"

/* For each row, the constant label of the first of its highest scores. */
static void tercel_best_class(const float* scores, const int64_t* labels, int64_t* y, int32_t rows,
                              int32_t classes) {
  for (; rows > 0; --rows, scores += classes) {
    int32_t best = 0;
    for (int32_t i = 1; i < classes; ++i) best = scores[i] > scores[best] ? i : best;
    tercel_flash_copy(y++, labels + best, sizeof *y);
  }
}

#endif
