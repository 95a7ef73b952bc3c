// The constants of an operator on two tensors of bytes.
#ifndef TERCEL_BINARY_C
#define TERCEL_BINARY_C

#include <stdint.h>

#include "fixed_point.c"

typedef struct tercel_binary tercel_binary;

// `steps` are those of `a`, `b` and `y`.
typedef void (*tercel_binary_line)(const tercel_binary* how, const uint8_t* a, const uint8_t* b, uint8_t* y,
                                   int32_t count, const int32_t* steps);

enum {
  TERCEL_ADD,
  TERCEL_SUBTRACT,
  TERCEL_MULTIPLY,
  TERCEL_SQUARED_DIFFERENCE,
  TERCEL_PRELU,
  TERCEL_MAXIMUM,
  TERCEL_MINIMUM
};

struct tercel_binary {
  tercel_binary_line line;
  int32_t kind;
  int32_t a_zero_point, a_multiplier, a_shift, b_zero_point, b_multiplier, b_shift;
  int32_t multiplier, shift, zero_point, low, high;
};

#endif
