// From a sum to a byte, where the generator has seen that the multiplier is positive and below a half, and
// that the sum stays below 2^30. It stores the shift as `places`, which is -1 - shift, and doubles the
// multiplier. As a signed number, that is 2^32 too small, which adding the sum makes up for.
#ifndef TERCEL_REQUANTIZE_C
#define TERCEL_REQUANTIZE_C

#include <stdint.h>

#include "fixed_point.c"

// `halves` is twice the zero point, plus 1 for rounding.
TERCEL_INLINE uint8_t tercel_requantize(int32_t sum, int32_t multiplier, int32_t places, int32_t halves) {
#if defined(TERCEL_DSP)
  __asm__("smmlar %0, %0, %1, %0" : "+r"(sum) : "r"(multiplier));
#elif defined(__thumb__) && !defined(__thumb2__)
  // A Cortex-M0 has no long product, and the library's takes twice as long as this.
  const uint32_t low = (uint16_t)sum, by_low = (uint16_t)multiplier;
  const int32_t high = sum >> 16, by_high = multiplier >> 16;
  const int32_t middle = high * (int32_t)by_low + (int32_t)(low * by_low >> 16);
  sum += high * by_high + (middle >> 16) + (((int32_t)low * by_high + (uint16_t)middle + 0x8000) >> 16);
#else
  const int64_t product = (int64_t)sum * multiplier;
  sum += (int32_t)(product >> 32) + (int32_t)((uint32_t)product >> 31);
#endif
  sum = ((sum + (sum >> 31)) >> places) + halves;
#if defined(__GNUC__) && defined(__ARM_FEATURE_SAT) && defined(__thumb2__)
  __asm__("usat %0, #8, %0, asr #1" : "+r"(sum));
  return (uint8_t)sum;
#else
  return (uint8_t)tercel_within(sum >> 1, 0, 255);
#endif
}

#ifdef TERCEL_HELIUM
// The instruction that shifts rounds ties up, so negative numbers first lose 1.
TERCEL_INLINE uint32x4_t tercel_requantize_four(int32x4_t sums, int32x4_t multipliers, int32x4_t places,
                                                int32_t zero_point) {
  sums = vaddq_s32(sums, vrmulhq_s32(sums, multipliers));
  sums = vaddq_n_s32(vrshlq_s32(vaddq_s32(sums, vshrq_n_s32(sums, 31)), vmvnq_s32(places)), zero_point);
  return vreinterpretq_u32_s32(vminq_s32(vmaxq_s32(sums, vdupq_n_s32(0)), vdupq_n_s32(255)));
}
#endif

#endif
