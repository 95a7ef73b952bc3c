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

// GCC would otherwise regroup the terms of an unrolled loop, and run out of registers.
#if defined(__GNUC__) && defined(__arm__)
#define TERCEL_KEEP_SUMS(a, b, c, d) __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : : "memory")
#else
#define TERCEL_KEEP_SUMS(a, b, c, d) (void)0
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
// A loop that needs every register saves them itself, since a compiler keeps some back under some options.
#define TERCEL_TAKE_REGISTERS "push {r4-r11, lr}\n"
#define TERCEL_GIVE_REGISTERS "pop {r4-r11, lr}"
// Appends r8 to r11 to an array, whose place and end are words 3 and 4 at r12. Compares the two.
#define TERCEL_STORE_SUMS "ldrd r4, r5, [r12, #12]\n stm r4!, {r8-r11}\n str r4, [r12, #12]\n cmp r4, r5\n"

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

#endif
