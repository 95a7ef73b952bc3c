#ifndef TERCEL_WRITE_OUTPUT_C
#define TERCEL_WRITE_OUTPUT_C

#include <stddef.h>
#include <string.h>

/* For an output that no layer writes in its place. */
static void tercel_write_output(const void* x, void* y, size_t count, size_t element_size) {
  memcpy(y, x, count * element_size);
}

#endif
