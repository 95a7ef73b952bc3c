// A sum or a difference. The operands are brought to one scale, with 20 bits to spare.
#ifndef TERCEL_ADD_BYTES_C
#define TERCEL_ADD_BYTES_C

#include <stdint.h>

#include "binary.c"

static void tercel_add_bytes(const tercel_binary* settings, const uint8_t* a, const uint8_t* b, uint8_t* y,
                             int32_t count, const int32_t* steps) {
  const tercel_binary how = *settings;
  const int32_t sign = how.kind == TERCEL_ADD ? 1 : -1, a_step = steps[0], b_step = steps[1],
                y_step = steps[2];
  int32_t i = 0;
#ifdef TERCEL_HELIUM
  const int is_plain = a_step == 1 && b_step == 1 && y_step == 1 && how.shift < 0;
  for (; is_plain && i + 4 <= count; i += 4) {
    int32x4_t u = vshlq_n_s32(vsubq_n_s32(vreinterpretq_s32_u32(vldrbq_u32(a + i)), how.a_zero_point), 20);
    int32x4_t v = vshlq_n_s32(vsubq_n_s32(vreinterpretq_s32_u32(vldrbq_u32(b + i)), how.b_zero_point), 20);
    u = how.a_shift < 0 ? tercel_rescale_four(u, vdupq_n_s32(how.a_multiplier), vdupq_n_s32(how.a_shift))
                        : vqrdmulhq_n_s32(u, how.a_multiplier);
    v = how.b_shift < 0 ? tercel_rescale_four(v, vdupq_n_s32(how.b_multiplier), vdupq_n_s32(how.b_shift))
                        : vqrdmulhq_n_s32(v, how.b_multiplier);
    u = tercel_rescale_four(vmlaq_n_s32(u, v, sign), vdupq_n_s32(how.multiplier), vdupq_n_s32(how.shift));
    u = vmaxq_s32(vaddq_n_s32(u, how.zero_point), vdupq_n_s32(how.low));
    vstrbq_u32(y + i, vreinterpretq_u32_s32(vminq_s32(u, vdupq_n_s32(how.high))));
  }
#endif
  for (; i < count; ++i) {
    const int32_t room = (int32_t)1 << 20;
    const int32_t u = tercel_high_product((a[i * a_step] - how.a_zero_point) * room, how.a_multiplier);
    const int32_t v = tercel_high_product((b[i * b_step] - how.b_zero_point) * room, how.b_multiplier);
    const int32_t sum = tercel_shift_right(u, -how.a_shift) + sign * tercel_shift_right(v, -how.b_shift);
    y[i * y_step] =
        tercel_to_byte(tercel_rescale(sum, how.multiplier, how.shift), how.zero_point, how.low, how.high);
  }
}

#endif
