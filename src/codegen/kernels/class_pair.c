#ifndef TERCEL_CLASS_PAIR_C
#define TERCEL_CLASS_PAIR_C

#include <stdint.h>

#include "flash.c"

/* The place of classes i < j in the order (0, 1), (0, 2), ..., (1, 2), ... */
TERCEL_INLINE int32_t tercel_class_pair(int32_t i, int32_t j, int32_t classes) {
  return i * (2 * classes - i - 3) / 2 + j - 1;
}

#endif
