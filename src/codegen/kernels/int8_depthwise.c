// Convolution of bytes with one filter for each channel.
#ifndef TERCEL_INT8_DEPTHWISE_C
#define TERCEL_INT8_DEPTHWISE_C

#include <stdint.h>

#include "product.c"
#include "window_taps.c"

#ifdef TERCEL_DSP
// The sums of `count` channels, which is a multiple of 4 above 0.
TERCEL_INLINE void tercel_depthwise_quads(const uint8_t* x, const int8_t* w, const int32_t* bias,
                                          const int32_t* start, const int32_t* end, int32_t zero_point,
                                          int32_t count, int32_t* sums) {
  uintptr_t job[] = {(uintptr_t)bias, (uintptr_t)(end - start) / 2 % 3, (uintptr_t)start, (uintptr_t)sums,
                     (uintptr_t)(sums + count)};
  register const uint8_t* r0 __asm__("r0") = x;
  register const int8_t* r1 __asm__("r1") = w;
  register const int32_t* r2 __asm__("r2") = end;
  register uint32_t r3 __asm__("r3") = (uint16_t)-zero_point * 0x10001u;
  register uintptr_t* r12 __asm__("r12") = job;
  // clang-format off
#define TERCEL_TAP                                                                          \
  "ldrd r4, r5, [lr], #8\n ldr r4, [r0, r4]\n ldr r5, [r1, r5]\n"                           \
  "uxtab16 r6, r3, r4\n sxtb16 r7, r5\n smlabb r8, r6, r7, r8\n smlatt r10, r6, r7, r10\n"  \
  "uxtab16 r6, r3, r4, ror #8\n sxtb16 r7, r5, ror #8\n smlabb r9, r6, r7, r9\n smlatt r11, r6, r7, r11\n"
  // Three taps a turn. The first turn leaves out those that the count lacks.
  __asm__ volatile(TERCEL_TAKE_REGISTERS
                   "0: ldm r12, {r4, r5, lr}\n ldm r4!, {r8-r11}\n str r4, [r12]\n cmp r5, #1\n beq 3f\n bgt 2f\n"
                   "1:" TERCEL_TAP "2:" TERCEL_TAP "3:" TERCEL_TAP "cmp lr, r2\n bne 1b\n"
                   "adds r0, #4\n adds r1, #4\n" TERCEL_STORE_SUMS "bne 0b\n" TERCEL_GIVE_REGISTERS
                   : "+r"(r0), "+r"(r1) : "r"(r2), "r"(r3), "r"(r12) : "cc", "memory");
  // clang-format on
}
#else
TERCEL_INLINE void tercel_depthwise_quads(const uint8_t* x, const int8_t* w, const int32_t* bias,
                                          const int32_t* start, const int32_t* end, int32_t zero_point,
                                          int32_t count, int32_t* sums) {
  for (; count > 0; count -= 4, x += 4, w += 4, bias += 4, sums += 4) {
    int32_t s0 = tercel_flash_int(bias), s1 = tercel_flash_int(bias + 1), s2 = tercel_flash_int(bias + 2),
            s3 = tercel_flash_int(bias + 3);
    const int32_t* tap = start;
    do {
      const uint8_t* const in = x + tap[0];
      const int8_t* const by = w + tap[1];
      s0 += (in[0] - zero_point) * tercel_flash_int8(by);
      s1 += (in[1] - zero_point) * tercel_flash_int8(by + 1);
      s2 += (in[2] - zero_point) * tercel_flash_int8(by + 2);
      s3 += (in[3] - zero_point) * tercel_flash_int8(by + 3);
    } while ((tap += 2) != end);
    sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
  }
}
#endif

// The sums of `count` channels from `first` on.
TERCEL_APART void tercel_depthwise_pixel(const tercel_product* product, const tercel_taps* taps,
                                         const uint8_t* x, int32_t first, int32_t count, int32_t* sums) {
  const int32_t zero_point = product->input_zero_point;
  const int8_t* w = product->weights + first;
  const int32_t *bias = product->bias + first, *start = taps->start, *end = taps->end;
  x += first;
  if (start != end && !product->weight_zero_points) {
#ifdef TERCEL_HELIUM
    for (; count >= 8; count -= 8, x += 8, w += 8, bias += 8, sums += 8) {
      int32x4x2_t pairs = vld2q_s32(bias);
      int32x4_t even = pairs.val[0], odd = pairs.val[1];
      for (const int32_t* tap = start; tap != end; tap += 2) {
        const int16x8_t in = vsubq_n_s16(vreinterpretq_s16_u16(vldrbq_u16(x + tap[0])), (int16_t)zero_point);
        const int16x8_t by = vldrbq_s16(w + tap[1]);
        even = vaddq_s32(even, vmullbq_int_s16(in, by));
        odd = vaddq_s32(odd, vmulltq_int_s16(in, by));
      }
      pairs.val[0] = even, pairs.val[1] = odd;
      vst2q_s32(sums, pairs);
    }
#endif
#if !defined(TERCEL_DSP) || defined(__ARM_FEATURE_UNALIGNED)
    const int32_t quads = count & ~3;
#ifndef TERCEL_DSP
    // After a ReLU, there is nothing to subtract.
    if (zero_point == 0) {
      tercel_depthwise_quads(x, w, bias, start, end, 0, quads, sums);
    } else
#endif
        if (quads > 0) {
      tercel_depthwise_quads(x, w, bias, start, end, zero_point, quads, sums);
    }
    count -= quads, x += quads, w += quads, bias += quads, sums += quads;
#endif
  }
  for (int32_t i = 0; i < count; ++i) {
    const int32_t centre =
        product->weight_zero_points ? tercel_flash_int8(product->weight_zero_points + first + i) : 0;
    int32_t sum = tercel_flash_int(bias + i);
    for (const int32_t* tap = start; tap != end; tap += 2)
      sum += (x[tap[0] + i] - zero_point) * (tercel_flash_int8(w + tap[1] + i) - centre);
    sums[i] = sum;
  }
}

// `scratch` has room for the sums, and then for two numbers for each tap.
TERCEL_APART void tercel_int8_depthwise(const tercel_window* window, const tercel_product* product,
                                        const uint8_t* x, void* y, int32_t* scratch, const tercel_pace* pace,
                                        int32_t tick) {
  const int32_t channels = window->channels, end = tercel_rows_before(pace, tick + 1);
  tercel_taps taps = {scratch + tercel_least(channels, TERCEL_SUMS), NULL, 0, 0};
  for (int32_t row = tercel_rows_before(pace, tick); row < end; ++row) {
    int32_t offset = tercel_ring_row(row, pace->y_rows) * window->output_width * channels;
    for (int32_t column = 0; column < window->output_width; ++column, offset += channels) {
      tercel_move_taps(&taps, window, pace->x_rows, row, column);
      for (int32_t first = 0; first < channels; first += TERCEL_SUMS) {
        const int32_t count = tercel_least(channels - first, TERCEL_SUMS);
        tercel_depthwise_pixel(product, &taps, x + taps.shift, first, count, scratch);
        product->finish(product, scratch, first, count, y, &offset, 1);
      }
    }
  }
}

#endif
