// Convolution of bytes with one filter for each channel.
#ifndef TERCEL_INT8_DEPTHWISE_C
#define TERCEL_INT8_DEPTHWISE_C

#include <stdint.h>

#include "product.c"
#include "window_taps.c"

// The sums of four channels.
TERCEL_INLINE void tercel_depthwise_quad(const uint8_t* x, const int8_t* w, const int32_t* bias,
                                         const int32_t* tap, const int32_t* end, int32_t zero_point,
                                         int32_t* sums) {
  int32_t s0 = tercel_flash_int(bias), s1 = tercel_flash_int(bias + 1), s2 = tercel_flash_int(bias + 2),
          s3 = tercel_flash_int(bias + 3);
#ifdef TERCEL_DSP
  int32_t t, u, v;
  // clang-format off
  __asm__("1: ldrd %[t], %[u], [%[tap]], #8\n ldr %[t], [%[x], %[t]]\n ldr %[u], [%[w], %[u]]\n"
          "uxtab16 %[v], %[zero], %[t]\n sxtb16 r2, %[u]\n"
          "smlabb %[s0], %[v], r2, %[s0]\n smlatt %[s2], %[v], r2, %[s2]\n"
          "uxtab16 %[t], %[zero], %[t], ror #8\n sxtb16 %[u], %[u], ror #8\n"
          "smlabb %[s1], %[t], %[u], %[s1]\n smlatt %[s3], %[t], %[u], %[s3]\n"
          "cmp %[tap], %[end]\n bne 1b"
          : [s0] "+r"(s0), [s1] "+r"(s1), [s2] "+r"(s2), [s3] "+r"(s3), [tap] "+r"(tap), [t] "=&r"(t),
            [u] "=&r"(u), [v] "=&r"(v)
          : [x] "r"(x), [w] "r"(w), [end] "r"(end), [zero] "r"((uint16_t)-zero_point * 0x10001u)
          : "r2", "cc", "memory");
  // clang-format on
#else
  do {
    const uint8_t* const in = x + tap[0];
    const int8_t* const by = w + tap[1];
    s0 += (in[0] - zero_point) * tercel_flash_int8(by);
    s1 += (in[1] - zero_point) * tercel_flash_int8(by + 1);
    s2 += (in[2] - zero_point) * tercel_flash_int8(by + 2);
    s3 += (in[3] - zero_point) * tercel_flash_int8(by + 3);
  } while ((tap += 2) != end);
#endif
  sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
}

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
    for (; count >= 4; count -= 4, x += 4, w += 4, bias += 4, sums += 4)
      tercel_depthwise_quad(x, w, bias, start, end, zero_point, sums);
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
