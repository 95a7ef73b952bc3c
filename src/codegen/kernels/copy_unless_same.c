#ifndef TERCEL_COPY_UNLESS_SAME_C
#define TERCEL_COPY_UNLESS_SAME_C

#include <stddef.h>
#include <stdint.h>

#include "either.c"

/* For a layer that changes a few elements of x, and may or may not have been given its memory. */
static void tercel_copy_unless_same(const void* x, void* y, size_t bytes, int is_constant) {
  if (is_constant || x != y) tercel_either_copy(y, x, bytes, is_constant);
}

#endif
