#ifndef TERCEL_COPY_C
#define TERCEL_COPY_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The two may overlap.
static void tercel_copy(const void* x, void* y, int32_t bytes) { memmove(y, x, (size_t)bytes); }

#endif
