// From sums to bytes, for the usual multipliers.
#ifndef TERCEL_FINISH_QUICKLY_C
#define TERCEL_FINISH_QUICKLY_C

#include <stdint.h>

#include "product.c"
#include "requantize.c"

TERCEL_APART void tercel_finish_tile_quickly(const tercel_product* product, const int32_t* sums,
                                             int32_t first, int32_t count, uint8_t* y,
                                             const int32_t* offsets) {
  const int32_t* multipliers = product->multipliers + first;
  const int32_t* const end = multipliers + count;
  const int8_t* places = product->places + first;
#ifdef TERCEL_HELIUM
  const uint32x4_t pixels = vreinterpretq_u32_s32(vldrwq_s32(offsets));
  const int32_t zero_point = product->zero_point;
  for (y += first; multipliers != end; sums += 4) {
    vstrbq_scatter_offset_u32(y++, pixels,
                              tercel_requantize_four(vldrwq_s32(sums), vdupq_n_s32(*multipliers++),
                                                     vdupq_n_s32(*places++), zero_point));
  }
#else
  const int32_t halves = 2 * product->zero_point + 1;
  uint8_t *y0 = y + first + offsets[0], *y1 = y + first + offsets[1], *y2 = y + first + offsets[2],
          *y3 = y + first + offsets[3];
  do {
    const int32_t multiplier = tercel_flash_int(multipliers++), by = tercel_flash_int8(places++);
    const int32_t s0 = sums[0], s1 = sums[1];
    *y0++ = tercel_requantize(s0, multiplier, by, halves);
    *y1++ = tercel_requantize(s1, multiplier, by, halves);
    const int32_t s2 = sums[2], s3 = sums[3];
    *y2++ = tercel_requantize(s2, multiplier, by, halves);
    *y3++ = tercel_requantize(s3, multiplier, by, halves);
    sums += 4;
  } while (multipliers != end);
#endif
}

TERCEL_APART void tercel_finish_pixel_quickly(const tercel_product* product, const int32_t* sums,
                                              int32_t first, int32_t count, uint8_t* y) {
  const int32_t step = product->step, zero_point = product->zero_point, halves = 2 * zero_point + 1;
  const int32_t* multipliers = product->multipliers + first * step;
  const int8_t* places = product->places + first * step;
  const int32_t* const end = sums + count;
#if defined(TERCEL_HELIUM)
  for (count *= step; count >= 4; count -= 4, sums += 4, multipliers += 4, places += 4, y += 4)
    vstrbq_u32(
        y, tercel_requantize_four(vldrwq_s32(sums), vldrwq_s32(multipliers), vldrbq_s32(places), zero_point));
#elif defined(TERCEL_DSP)
  // The steps of tercel_requantize, with fewer loads.
  // clang-format off
#define TERCEL_RESULT(sum, multiplier)                                                      \
  "smmlar " sum ", " sum ", " multiplier ", " sum "\n add " sum ", " sum ", " sum ", asr #31\n" \
  "ldrb " multiplier ", [%[places]], #1\n asr " sum ", " multiplier "\n add " sum ", %[halves]\n" \
  "usat " sum ", #8, " sum ", asr #1\n strb " sum ", [%[y]], #1\n"
#define TERCEL_TWO_RESULTS(a, b) \
  "ldrd %[m], %[n], [%[multipliers]], #8\n" TERCEL_RESULT(a, "%[m]") TERCEL_RESULT(b, "%[n]")
  if (count * step >= 4) {
    int32_t m, n;
    __asm__ volatile("1: ldm %[sums]!, {r2-r5}\n" TERCEL_TWO_RESULTS("r2", "r3") TERCEL_TWO_RESULTS("r4", "r5")
            "cmp %[sums], %[stop]\n bne 1b"
            : [sums] "+&r"(sums), [multipliers] "+&r"(multipliers), [places] "+&r"(places), [y] "+&r"(y),
              [m] "=&r"(m), [n] "=&r"(n)
            : [stop] "r"(sums + (count & ~3)), [halves] "r"(halves)
            : "r2", "r3", "r4", "r5", "cc", "memory");
  }
  // clang-format on
#endif
  if (step == 0) {
    const int32_t multiplier = tercel_flash_int(multipliers), by = tercel_flash_int8(places);
    while (sums != end) *y++ = tercel_requantize(*sums++, multiplier, by, halves);
  }
  while (sums != end)
    *y++ = tercel_requantize(*sums++, tercel_flash_int(multipliers++), tercel_flash_int8(places++), halves);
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
