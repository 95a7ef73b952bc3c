// The sum or difference of two large tensors of one shape. The one with the larger scale comes to their
// common scale by a plain product, and a table has the other's terms.
#ifndef TERCEL_INT8_ADD_C
#define TERCEL_INT8_ADD_C

#include <stdint.h>

#include "pace.c"
#include "requantize.c"

typedef struct {
  const int32_t* terms;
  // Of the first operand if `swaps` is 0, and otherwise of the second.
  int32_t factor, swaps;
  int32_t multiplier, places, zero_point;
} tercel_int8_add_layer;

// A row has `line` bytes. `y` may be `a` or `b`.
TERCEL_APART void tercel_int8_add(const tercel_int8_add_layer* layer, const uint8_t* a, const uint8_t* b,
                                  uint8_t* y, int32_t line, const tercel_pace* pace, int32_t tick) {
  for (tercel_run run = tercel_start_runs(pace, tick); tercel_next_run(pace, line, &run);) {
    const tercel_int8_add_layer how = *layer;
    const uint8_t *large = how.swaps ? b + run.z : a + run.x, *small = how.swaps ? a + run.x : b + run.z;
    uint8_t *to = y + run.y, *const end = to + run.count;
#ifdef TERCEL_HELIUM
    for (; end - to >= 4; large += 4, small += 4, to += 4) {
      const int32x4_t sums = vmlaq_n_s32(vldrwq_gather_shifted_offset_s32(how.terms, vldrbq_u32(small)),
                                         vreinterpretq_s32_u32(vldrbq_u32(large)), how.factor);
      vstrbq_u32(to, tercel_requantize_four(sums, vdupq_n_s32(how.multiplier), vdupq_n_s32(how.places),
                                            how.zero_point));
    }
#endif
    while (to != end) {
      const int32_t sum = tercel_flash_int(how.terms + *small++) + *large++ * how.factor;
      *to++ = tercel_requantize(sum, how.multiplier, how.places, 2 * how.zero_point + 1);
    }
  }
}

#endif
