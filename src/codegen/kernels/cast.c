#ifndef TERCEL_CAST_C
#define TERCEL_CAST_C

#include <math.h>
#include <stdint.h>

typedef enum {
  TERCEL_FLOAT32,
  TERCEL_BOOL,
  TERCEL_INT8,
  TERCEL_UINT8,
  TERCEL_INT16,
  TERCEL_UINT16,
  TERCEL_INT32,
  TERCEL_UINT32,
  TERCEL_INT64
} tercel_type;

/* It truncates and saturates, and NaN gives 0. The compiler's own conversion may go through double. */
static int64_t tercel_whole_part(float x) {
  const float size = fabsf(x);
  if (size < 2147483648.0f) return (int32_t)x;
  if (!(size < 9223372036854775808.0f)) return x > 0.0f ? INT64_MAX : x < 0.0f ? -INT64_MAX - 1 : 0;
  const uint32_t high = (uint32_t)(size / 4294967296.0f);
  const int64_t whole = (int64_t)high << 32 | (uint32_t)(size - (float)high * 4294967296.0f);
  return x < 0.0f ? -whole : whole;
}

static int64_t tercel_load_whole(const void* x, int32_t i, tercel_type type) {
  switch (type) {
    case TERCEL_FLOAT32: return tercel_whole_part(((const float*)x)[i]);
    case TERCEL_BOOL: return ((const uint8_t*)x)[i] != 0;
    case TERCEL_INT8: return ((const int8_t*)x)[i];
    case TERCEL_UINT8: return ((const uint8_t*)x)[i];
    case TERCEL_INT16: return ((const int16_t*)x)[i];
    case TERCEL_UINT16: return ((const uint16_t*)x)[i];
    case TERCEL_INT32: return ((const int32_t*)x)[i];
    case TERCEL_UINT32: return ((const uint32_t*)x)[i];
    default: return ((const int64_t*)x)[i];
  }
}

/* Between two types that differ. An integer that does not fit wraps. */
static void tercel_cast(const void* x, void* y, int32_t count, tercel_type from, tercel_type to) {
  for (int32_t i = 0; i < count; ++i) {
    const int64_t whole = tercel_load_whole(x, i, from);
    switch (to) {
      case TERCEL_FLOAT32:
        ((float*)y)[i] = whole == (int32_t)whole ? (float)(int32_t)whole : (float)whole;
        break;
      case TERCEL_BOOL:
        ((uint8_t*)y)[i] = from == TERCEL_FLOAT32 ? ((const float*)x)[i] != 0.0f : whole != 0;
        break;
      case TERCEL_INT8:
      case TERCEL_UINT8: ((uint8_t*)y)[i] = (uint8_t)whole; break;
      case TERCEL_INT16:
      case TERCEL_UINT16: ((uint16_t*)y)[i] = (uint16_t)whole; break;
      case TERCEL_INT32:
      case TERCEL_UINT32: ((uint32_t*)y)[i] = (uint32_t)whole; break;
      default: ((int64_t*)y)[i] = whole;
    }
  }
}

#endif
