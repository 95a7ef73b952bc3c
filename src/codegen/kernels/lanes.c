// Four sums of an inner loop, which are one vector where there is Helium. Left to itself, GCC makes vectors
// of them at -O2 only, and at -O3 spreads the turns of the loop over the lanes, which is three times slower.
#ifndef TERCEL_LANES_C
#define TERCEL_LANES_C

#include "four.c"

#if defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2) && !defined(TERCEL_LONG_SUMS)
#include <arm_mve.h>
typedef float32x4_t tercel_lanes;
// Inlined at -O3, a tile's loops run out of registers.
#define TERCEL_TILE_LOOPS TERCEL_APART
#define TERCEL_FLASH_LANES vld1q_f32
#define TERCEL_STORE_LANES vst1q_f32
#define TERCEL_ADD_SCALED(sum, scale, v) vfmaq_n_f32(sum, v, scale)
#define TERCEL_ADD_PRODUCTS(sum, x, v) vfmaq_f32(sum, vld1q_f32(x), v)
TERCEL_INLINE tercel_four tercel_four_of_lanes(tercel_lanes v) {
  const tercel_four four = {vgetq_lane_f32(v, 0), vgetq_lane_f32(v, 1), vgetq_lane_f32(v, 2),
                            vgetq_lane_f32(v, 3)};
  return four;
}
#else
typedef tercel_four tercel_lanes;
#define TERCEL_TILE_LOOPS static
#define TERCEL_FLASH_LANES tercel_flash_four
#define TERCEL_STORE_LANES tercel_store_four
#define TERCEL_ADD_SCALED tercel_add_scaled
#define TERCEL_ADD_PRODUCTS tercel_add_products
TERCEL_INLINE tercel_four tercel_four_of_lanes(tercel_lanes v) { return v; }
#endif

#endif
