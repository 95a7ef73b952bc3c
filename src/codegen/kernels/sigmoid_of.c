#ifndef TERCEL_SIGMOID_OF_C
#define TERCEL_SIGMOID_OF_C

#include "exp_of.c"

static inline float tercel_sigmoid_of(float x) { return 1.0f / (1.0f + tercel_exp_of(-x)); }

#endif
