#ifndef TERCEL_WHOLE_PART_C
#define TERCEL_WHOLE_PART_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"

/* It truncates and saturates, and NaN gives 0. The compiler's own conversion may go through double. */
static int64_t tercel_whole_part(float x) {
  const float size = fabsf(x);
  if (size < 2147483648.0f) return (int32_t)x;
  if (!(size < 9223372036854775808.0f)) return x > 0.0f ? INT64_MAX : x < 0.0f ? -INT64_MAX - 1 : 0;
  const uint32_t high = (uint32_t)(size / 4294967296.0f);
  const int64_t whole = (int64_t)high << 32 | (uint32_t)(size - (float)high * 4294967296.0f);
  return x < 0.0f ? -whole : whole;
}

#endif
