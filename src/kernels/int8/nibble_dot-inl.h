// Dot products of signed bytes and weights from 0 to 15. Eight quads of them add up exactly in 16 bits.
#if defined(TERCEL_KERNELS_INT8_NIBBLE_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_INT8_NIBBLE_DOT_INL_H
#undef TERCEL_KERNELS_INT8_NIBBLE_DOT_INL_H
#else
#define TERCEL_KERNELS_INT8_NIBBLE_DOT_INL_H
#endif

#include "kernels/int8/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
// NOLINTBEGIN(portability-simd-intrinsics)
namespace tercel::kernels::HWY_NAMESPACE {

struct NibbleDot {
  /// Each lane has weights of its own, and all take the same inputs.
  template <int kQuads>
  static HWY_INLINE Ints of(const Ints (&weights)[kQuads], const uint8_t* inputs) {
#if defined(TERCEL_X86)
    Ints pairs = pair_sums(weights[0], splat_quad(inputs));
    TERCEL_UNROLL for (int i = 1; i < kQuads; ++i) {
      pairs.raw = TERCEL_X86(add_epi16)(pairs.raw, pair_sums(weights[i], splat_quad(inputs + 4 * i)).raw);
      asm("" : "+v"(pairs.raw));  // GCC would otherwise make all products first, and spill the weights.
    }
    return Ints{TERCEL_X86(madd_epi16)(pairs.raw, splat_int(0x00010001).raw)};
#elif defined(TERCEL_NEON)
    int16x8_t low = vdupq_n_s16(0);
    int16x8_t high = low;
    TERCEL_UNROLL for (int i = 0; i < kQuads; ++i) {
      const int8x16_t a = vreinterpretq_s8_s32(splat_quad(inputs + 4 * i).raw);
      const int8x16_t b = vreinterpretq_s8_s32(weights[i].raw);
      low = vmlal_s8(low, vget_low_s8(a), vget_low_s8(b));
      high = vmlal_high_s8(high, a, b);
    }
    return Ints(vpaddlq_s16(vpaddq_s16(low, high)));
#else
    Ints sums = splat_int(0);
    for (int i = 0; i < kQuads; ++i) sums = ExactDot::add(sums, weights[i], splat_quad(inputs + 4 * i));
    return sums;
#endif
  }
};

#if defined(TERCEL_HAS_NATIVE_DOT)
struct NativeNibbleDot {
  template <int kQuads>
  static HWY_INLINE Ints of(const Ints (&weights)[kQuads], const uint8_t* inputs) {
    Ints sums = splat_int(0);
    // Here the weights are the unsigned side.
    TERCEL_UNROLL for (int i = 0; i < kQuads; ++i) sums =
        NativeDot::add(sums, NativeDot::weights(weights[i]), NativeDot::weights(splat_quad(inputs + 4 * i)));
    return sums;
  }
};
#endif

}  // namespace tercel::kernels::HWY_NAMESPACE
// NOLINTEND(portability-simd-intrinsics)
HWY_AFTER_NAMESPACE();

#endif
