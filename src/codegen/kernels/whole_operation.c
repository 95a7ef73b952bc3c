#ifndef TERCEL_WHOLE_OPERATION_C
#define TERCEL_WHOLE_OPERATION_C

#include <stdint.h>

#include "whole.c"

enum {
  TERCEL_WHOLE_ADD,
  TERCEL_WHOLE_SUBTRACT,
  TERCEL_WHOLE_MULTIPLY,
  TERCEL_WHOLE_MINIMUM,
  TERCEL_WHOLE_MAXIMUM
};

/* A result that does not fit wraps. */
TERCEL_INLINE int64_t tercel_whole_operation(int64_t u, int64_t v, int operation) {
  switch (operation) {
    case TERCEL_WHOLE_ADD: return (int64_t)((uint64_t)u + (uint64_t)v);
    case TERCEL_WHOLE_SUBTRACT: return (int64_t)((uint64_t)u - (uint64_t)v);
    case TERCEL_WHOLE_MULTIPLY: return (int64_t)((uint64_t)u * (uint64_t)v);
    case TERCEL_WHOLE_MINIMUM: return u < v ? u : v;
    default: return u > v ? u : v;
  }
}

#endif
