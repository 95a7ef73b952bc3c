// Booleans and whole numbers of any type, as masks, indices and labels have them.
#ifndef TERCEL_WHOLE_C
#define TERCEL_WHOLE_C

#include <stddef.h>
#include <stdint.h>

#include "either.c"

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

#define TERCEL_READ_AS(type)                                                   \
  {                                                                            \
    type value;                                                                \
    tercel_either_copy(&value, (const type*)x + i, sizeof value, is_constant); \
    return value;                                                              \
  }

TERCEL_INLINE int64_t tercel_load_whole(const void* x, int32_t i, tercel_type type, int32_t is_constant) {
  switch (type) {
    case TERCEL_BOOL: return tercel_either_byte((const uint8_t*)x + i, is_constant) != 0;
    case TERCEL_INT8: TERCEL_READ_AS(int8_t)
    case TERCEL_UINT8: TERCEL_READ_AS(uint8_t)
    case TERCEL_INT16: TERCEL_READ_AS(int16_t)
    case TERCEL_UINT16: TERCEL_READ_AS(uint16_t)
    case TERCEL_INT32: TERCEL_READ_AS(int32_t)
    case TERCEL_UINT32: TERCEL_READ_AS(uint32_t)
    default: TERCEL_READ_AS(int64_t)
  }
}

/* A number that does not fit wraps. */
TERCEL_INLINE void tercel_store_whole(void* y, int32_t i, tercel_type type, int64_t whole) {
  switch (type) {
    case TERCEL_BOOL: ((uint8_t*)y)[i] = whole != 0; break;
    case TERCEL_INT8:
    case TERCEL_UINT8: ((uint8_t*)y)[i] = (uint8_t)whole; break;
    case TERCEL_INT16:
    case TERCEL_UINT16: ((uint16_t*)y)[i] = (uint16_t)whole; break;
    case TERCEL_INT32:
    case TERCEL_UINT32: ((uint32_t*)y)[i] = (uint32_t)whole; break;
    default: ((int64_t*)y)[i] = whole;
  }
}

#endif
