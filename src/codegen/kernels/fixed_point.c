// The arithmetic of the integer kernels, which is TensorFlow Lite Micro's. Tensors are unsigned bytes.
#ifndef TERCEL_FIXED_POINT_C
#define TERCEL_FIXED_POINT_C

#include <stdint.h>
#include <string.h>

#include "flash.c"

// An unoptimised build keeps too many registers for itself.
#if defined(__GNUC__) && defined(__OPTIMIZE__) && defined(__thumb2__) && defined(__ARM_FEATURE_SIMD32) && \
    !defined(__ARM_BIG_ENDIAN) && !defined(TERCEL_PORTABLE)
#define TERCEL_DSP
#if defined(__ARM_FEATURE_MVE)
#define TERCEL_HELIUM
#include <arm_mve.h>
#endif
#endif

TERCEL_INLINE int32_t tercel_least(int32_t a, int32_t b) { return a < b ? a : b; }

TERCEL_INLINE int32_t tercel_within(int32_t x, int32_t low, int32_t high) {
  return x < low ? low : x > high ? high : x;
}

// a * b / 2^31, with ties rounded up.
TERCEL_INLINE int32_t tercel_high_product(int32_t a, int32_t b) {
  return (int32_t)(((int64_t)a * b + ((int32_t)1 << 30)) >> 31);
}

// x / 2^shift, with ties rounded away from zero.
TERCEL_INLINE int32_t tercel_shift_right(int32_t x, int32_t shift) {
  return shift == 0 ? x : (((x + (x >> 31)) >> (shift - 1)) + 1) >> 1;
}

// x * multiplier * 2^(shift - 31), rounded twice.
TERCEL_INLINE int32_t tercel_rescale(int32_t x, int32_t multiplier, int32_t shift) {
  if (shift <= 0) return tercel_shift_right(tercel_high_product(x, multiplier), -shift);
  const int32_t most = ((int32_t)1 << 30) >> shift;
  return tercel_high_product(tercel_within(x, -most, most) * ((int32_t)1 << shift), multiplier);
}

// `steps` may be any number, so the zero point comes last.
TERCEL_INLINE uint8_t tercel_to_byte(int32_t steps, int32_t zero_point, int32_t low, int32_t high) {
  return (uint8_t)(tercel_within(steps, low - zero_point, high - zero_point) + zero_point);
}

#ifdef TERCEL_DSP
TERCEL_INLINE uint32_t tercel_load_quad(const void* from) {
  uint32_t quad;
  memcpy(&quad, from, 4);
  return quad;
}

// Bytes 0 and 2, or 1 and 3, as two halves, each plus a half of `offsets`.
TERCEL_INLINE uint32_t tercel_even_bytes(uint32_t offsets, uint32_t quad) {
  __asm__("uxtab16 %0, %1, %2" : "=r"(quad) : "r"(offsets), "r"(quad));
  return quad;
}

TERCEL_INLINE uint32_t tercel_odd_bytes(uint32_t offsets, uint32_t quad) {
  __asm__("uxtab16 %0, %1, %2, ror #8" : "=r"(quad) : "r"(offsets), "r"(quad));
  return quad;
}
#endif

#ifdef TERCEL_HELIUM
// For shifts below 0. The instruction rounds ties up, so negative numbers first lose 1.
TERCEL_INLINE int32x4_t tercel_rescale_four(int32x4_t x, int32x4_t multipliers, int32x4_t shifts) {
  x = vqrdmulhq_s32(x, multipliers);
  return vrshlq_s32(vaddq_s32(x, vshrq_n_s32(x, 31)), shifts);
}
#endif

#endif
