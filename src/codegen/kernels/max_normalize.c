#ifndef TERCEL_MAX_NORMALIZE_C
#define TERCEL_MAX_NORMALIZE_C

#include <stdint.h>

/* Divides each row by its largest element, unless that is 0. y may be x. */
static void tercel_max_normalize(const float* x, float* y, int32_t rows, int32_t length) {
  for (; rows > 0; --rows, x += length, y += length) {
    float largest = x[0];
    for (int32_t i = 1; i < length; ++i) largest = x[i] > largest ? x[i] : largest;
    for (int32_t i = 0; i < length; ++i) y[i] = largest == 0.0f ? x[i] : x[i] / largest;
  }
}

#endif
