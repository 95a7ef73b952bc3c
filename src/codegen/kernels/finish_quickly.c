// From sums to bytes, where the generator has seen that the multipliers are positive, that the shifts are
// from -22 to -1, and that no sum reaches 2^30. One addition then rounds and brings in the zero point.
#ifndef TERCEL_FINISH_QUICKLY_C
#define TERCEL_FINISH_QUICKLY_C

#include <stdint.h>

#include "product.c"

// `offset` is the zero point and a half, shifted left.
TERCEL_INLINE uint8_t tercel_requantize(int32_t sum, int32_t multiplier, int32_t offset, int32_t shift) {
#ifdef TERCEL_DSP
  // As a signed number, twice the multiplier is 2^32 too small, which adding the sum makes up for.
  __asm__("smmlar %0, %0, %1, %0" : "+r"(sum) : "r"((uint32_t)multiplier << 1));
#else
  sum = tercel_high_product(sum, multiplier);
#endif
  sum = (sum + (sum >> 31) + offset) >> shift;
#if defined(__GNUC__) && defined(__ARM_FEATURE_SAT) && defined(__thumb2__)
  __asm__("usat %0, #8, %0" : "+r"(sum));
  return (uint8_t)sum;
#else
  return (uint8_t)tercel_within(sum, 0, 255);
#endif
}

#ifdef TERCEL_HELIUM
TERCEL_INLINE uint32x4_t tercel_requantize_four(const tercel_product* product, const int32_t* sums,
                                                int32x4_t multipliers, int32x4_t shifts) {
  const int32x4_t steps = tercel_rescale_four(vldrwq_s32(sums), multipliers, shifts);
  const int32x4_t moved = vaddq_n_s32(steps, product->zero_point);
  return vreinterpretq_u32_s32(vminq_s32(vmaxq_s32(moved, vdupq_n_s32(0)), vdupq_n_s32(255)));
}
#endif

TERCEL_APART void tercel_finish_tile_quickly(const tercel_product* product, const int32_t* sums,
                                             int32_t first, int32_t count, uint8_t* y,
                                             const int32_t* offsets) {
  const int32_t* multipliers = product->multipliers + first;
  const int8_t* shifts = product->shifts + first;
#ifdef TERCEL_HELIUM
  const uint32x4_t places = vreinterpretq_u32_s32(vldrwq_s32(offsets));
  const tercel_product fixed = *product;
  for (y += first; count > 0; --count, sums += 4) {
    vstrbq_scatter_offset_u32(
        y++, places,
        tercel_requantize_four(&fixed, sums, vdupq_n_s32(*multipliers++), vdupq_n_s32(*shifts++)));
  }
#else
  const int32_t* const end = multipliers + count;
  const int32_t halves = 2 * product->zero_point + 1;
  const int32_t to_1 = offsets[1] - offsets[0], to_2 = offsets[2] - offsets[0],
                to_3 = offsets[3] - offsets[0];
  y += offsets[0] + first;
  do {
    const int32_t multiplier = tercel_flash_int(multipliers++), shift = -tercel_flash_int8(shifts++);
    const int32_t offset = (halves << shift) >> 1;
    y[to_1] = tercel_requantize(sums[1], multiplier, offset, shift);
    y[to_2] = tercel_requantize(sums[2], multiplier, offset, shift);
    y[to_3] = tercel_requantize(sums[3], multiplier, offset, shift);
    *y++ = tercel_requantize(sums[0], multiplier, offset, shift);
    sums += 4;
  } while (multipliers != end);
#endif
}

TERCEL_APART void tercel_finish_pixel_quickly(const tercel_product* product, const int32_t* sums,
                                              int32_t first, int32_t count, uint8_t* y) {
  const int32_t step = product->step, halves = 2 * product->zero_point + 1;
  const int32_t* multipliers = product->multipliers + first * step;
  const int8_t* shifts = product->shifts + first * step;
  const int32_t* const end = sums + count;
#ifdef TERCEL_HELIUM
  const tercel_product fixed = *product;
  for (; step != 0 && count >= 4; count -= 4, sums += 4, multipliers += 4, shifts += 4, y += 4)
    vstrbq_u32(y, tercel_requantize_four(&fixed, sums, vldrwq_s32(multipliers), vldrbq_s32(shifts)));
#endif
  if (step == 0) {
    const int32_t multiplier = tercel_flash_int(multipliers), shift = -tercel_flash_int8(shifts);
    while (sums != end) *y++ = tercel_requantize(*sums++, multiplier, (halves << shift) >> 1, shift);
  }
  while (sums != end) {
    const int32_t shift = -tercel_flash_int8(shifts++);
    *y++ = tercel_requantize(*sums++, tercel_flash_int(multipliers++), (halves << shift) >> 1, shift);
  }
}

static void tercel_finish_quickly(const tercel_product* product, const int32_t* sums, int32_t first,
                                  int32_t count, void* y, const int32_t* offsets, int32_t pixels) {
  if (pixels == 1) {
    tercel_finish_pixel_quickly(product, sums, first, count, (uint8_t*)y + offsets[0] + first);
  } else {
    tercel_finish_tile_quickly(product, sums, first, count, (uint8_t*)y, offsets);
  }
}

#endif
