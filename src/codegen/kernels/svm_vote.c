#ifndef TERCEL_SVM_VOTE_C
#define TERCEL_SVM_VOTE_C

#include <stdint.h>

#include "class_pair.c"

/* For each row, the constant label of the first class that wins most pairs. */
static void tercel_svm_vote(const float* decisions, const int64_t* labels, int64_t* y, int32_t rows,
                            int32_t classes, int32_t stride) {
  for (; rows > 0; --rows, decisions += stride) {
    int32_t best = 0, most = -1;
    for (int32_t own = 0; own < classes; ++own) {
      int32_t wins = 0;
      for (int32_t other = 0; other < own; ++other)
        wins += !(decisions[tercel_class_pair(other, own, classes)] > 0.0f);
      for (int32_t other = own + 1; other < classes; ++other)
        wins += decisions[tercel_class_pair(own, other, classes)] > 0.0f;
      if (wins <= most) continue;
      best = own;
      most = wins;
    }
    tercel_flash_copy(y++, labels + best, sizeof *y);
  }
}

#endif
