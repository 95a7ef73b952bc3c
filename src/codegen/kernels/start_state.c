#ifndef TERCEL_START_STATE_C
#define TERCEL_START_STATE_C

#include <stddef.h>
#include <stdint.h>

#include "flash.c"

// Fills `bytes` of a state with copies of the `period` bytes at `start`.
static void tercel_start_state(const void* start, int32_t period, void* state, int32_t bytes) {
  for (int32_t at = 0; at < bytes; at += period)
    tercel_flash_copy((uint8_t*)state + at, start, (size_t)period);
}

#endif
