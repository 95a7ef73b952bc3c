// What every kernel starts from. Like all Highway code, it is compiled once for each instruction set.
#if defined(TERCEL_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_VECTOR_INL_H
#undef TERCEL_KERNELS_VECTOR_INL_H
#else
#define TERCEL_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

// Goes before a loop with a constant count, so that an array of vectors that it indexes can stay in
// registers. An x86 without SSE4 is too rare for the size that this takes.
#undef TERCEL_UNROLL
#if HWY_ARCH_X86 && (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128)
#define TERCEL_UNROLL
#else
#define TERCEL_UNROLL _Pragma("GCC unroll 32")
#endif

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

using FloatTag = hn::ScalableTag<float>;
using Vec = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;
/// A constant, because the build leaves out the targets whose width is not known until they run.
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vec value, float* to) { hn::StoreU(value, kFloats, to); }

/// Hides how a pointer or an index was computed. GCC would otherwise work out all the addresses of an
/// unrolled loop beforehand, and run out of registers.
template <class T>
HWY_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

/// The first `count` lanes, and zeros. Nothing past them is touched.
HWY_INLINE Vec load_first(const float* from, int64_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<float, kLanes> lanes{};
  for (int64_t i = 0; i < kLanes; ++i) lanes[i] = i < count ? from[i] : 0;
  return load(lanes.data());
#else
  return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#endif
}

/// Stores half of the lanes if `count` has that bit, and goes on with the half that is left.
template <class Tag>
HWY_INLINE void store_by_halves(Tag /*tag*/, [[maybe_unused]] hn::Vec<Tag> value, [[maybe_unused]] float* to,
                                [[maybe_unused]] int64_t count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    constexpr hn::Half<Tag> kHalf;
    constexpr int64_t kHalfLanes = hn::MaxLanes(kHalf);
    auto rest = hn::LowerHalf(kHalf, value);
    if ((count & kHalfLanes) != 0) {
      hn::StoreU(rest, kHalf, to);
      rest = hn::UpperHalf(kHalf, value);
      to += kHalfLanes;
    }
    store_by_halves(kHalf, rest, to, count);
  }
#endif
}

/// Fewer lanes than a vector has. Before AVX-512, a masked store takes longer than these few plain ones.
HWY_INLINE void store_first(Vec value, float* to, int64_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
#else
  store_by_halves(kFloats, value, to, count);
#endif
}

/// A whole vector if `available` allows, and otherwise what there is.
HWY_INLINE Vec load_up_to(const float* from, int64_t available) {
  return HWY_LIKELY(available >= kLanes) ? load(from) : load_first(from, available);
}

HWY_INLINE void store_up_to(Vec value, float* to, int64_t available) {
  if (HWY_LIKELY(available >= kLanes)) {
    store(value, to);
  } else {
    store_first(value, to, available);
  }
}

/// The larger of the two, or NaN if `x` is NaN. `bound` must not be.
HWY_INLINE Vec at_least(Vec x, Vec bound) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  return hn::Max(bound, x);  // maxps returns its second operand if either is NaN.
#else
  return hn::IfThenElse(hn::Lt(x, bound), bound, x);
#endif
}

HWY_INLINE Vec at_most(Vec x, Vec bound) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  return hn::Min(bound, x);
#else
  return hn::IfThenElse(hn::Gt(x, bound), bound, x);
#endif
}

HWY_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

HWY_INLINE float sum_of_lanes(Vec value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
