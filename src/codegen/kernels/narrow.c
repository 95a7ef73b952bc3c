// Weights of 8 or 16 bits for a layer that computes in floats.
//
// A block serves four filters, and is made of words, which any processor can read from its flash. It has the
// bits of four biases and of four scales; for shifted bytes, a word of four zero points; and then the
// weights, from the low end of each word.
#ifndef TERCEL_NARROW_C
#define TERCEL_NARROW_C

#include <stdint.h>
#include <string.h>

#include "four.c"

enum { TERCEL_BYTES, TERCEL_SHIFTED_BYTES, TERCEL_FLOAT16S, TERCEL_BFLOAT16S };

TERCEL_INLINE float tercel_float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

TERCEL_INLINE tercel_four tercel_four_of_words(const int32_t* at) {
  const tercel_four v = {tercel_float_of_bits((uint32_t)tercel_flash_int(at)),
                         tercel_float_of_bits((uint32_t)tercel_flash_int(at + 1)),
                         tercel_float_of_bits((uint32_t)tercel_flash_int(at + 2)),
                         tercel_float_of_bits((uint32_t)tercel_flash_int(at + 3))};
  return v;
}

TERCEL_INLINE int32_t tercel_words_of_four(int format) { return format < TERCEL_FLOAT16S ? 1 : 2; }

TERCEL_INLINE const int32_t* tercel_narrow_weights(const void* block, int format) {
  return (const int32_t*)block + (format == TERCEL_SHIFTED_BYTES ? 9 : 8);
}

TERCEL_INLINE int32_t tercel_narrow_zero_points(const void* block, int format) {
  return format == TERCEL_SHIFTED_BYTES ? tercel_flash_int((const int32_t*)block + 8) : 0;
}

TERCEL_INLINE int32_t tercel_byte_of_word(int32_t word, int which) { return (int8_t)(word >> 8 * which); }

// For a finite float16 in the upper half of `bits`. The product moves the exponent's bias from 15 to 127.
TERCEL_INLINE float tercel_widen_half(uint32_t bits) {
  return tercel_float_of_bits((uint32_t)((int32_t)bits >> 3) & 0x8FFFE000u) * 5.192296858534828e33f;
}

TERCEL_INLINE tercel_four tercel_widen_four(const int32_t* at, int format, int32_t zero_points) {
  const int32_t word = tercel_flash_int(at);
  if (format == TERCEL_BYTES) {
    const tercel_four v = {(float)tercel_byte_of_word(word, 0), (float)tercel_byte_of_word(word, 1),
                           (float)tercel_byte_of_word(word, 2), (float)tercel_byte_of_word(word, 3)};
    return v;
  }
  if (format == TERCEL_SHIFTED_BYTES) {
    const tercel_four v = {(float)(tercel_byte_of_word(word, 0) - tercel_byte_of_word(zero_points, 0)),
                           (float)(tercel_byte_of_word(word, 1) - tercel_byte_of_word(zero_points, 1)),
                           (float)(tercel_byte_of_word(word, 2) - tercel_byte_of_word(zero_points, 2)),
                           (float)(tercel_byte_of_word(word, 3) - tercel_byte_of_word(zero_points, 3))};
    return v;
  }
  const uint32_t first = (uint32_t)word, second = (uint32_t)tercel_flash_int(at + 1);
  if (format == TERCEL_FLOAT16S) {
    const tercel_four v = {tercel_widen_half(first << 16), tercel_widen_half(first),
                           tercel_widen_half(second << 16), tercel_widen_half(second)};
    return v;
  }
  const tercel_four v = {tercel_float_of_bits(first << 16), tercel_float_of_bits(first & 0xFFFF0000u),
                         tercel_float_of_bits(second << 16), tercel_float_of_bits(second & 0xFFFF0000u)};
  return v;
}

TERCEL_INLINE tercel_four tercel_scale_sums(tercel_four sums, const void* block) {
  const tercel_four bias = tercel_four_of_words((const int32_t*)block),
                    scale = tercel_four_of_words((const int32_t*)block + 4);
  const tercel_four v = {
      TERCEL_ADD_PRODUCT(bias.a, sums.a, scale.a), TERCEL_ADD_PRODUCT(bias.b, sums.b, scale.b),
      TERCEL_ADD_PRODUCT(bias.c, sums.c, scale.c), TERCEL_ADD_PRODUCT(bias.d, sums.d, scale.d)};
  return v;
}

#endif
