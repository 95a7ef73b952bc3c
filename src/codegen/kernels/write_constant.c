#ifndef TERCEL_WRITE_CONSTANT_C
#define TERCEL_WRITE_CONSTANT_C

#include <stddef.h>

#include "flash.c"

/* For an output that does not depend on the inputs. */
static void tercel_write_constant(const void* x, void* y, size_t count, size_t element_size) {
  tercel_flash_copy(y, x, count * element_size);
}

#endif
