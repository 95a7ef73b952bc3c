// The end of several dot products at once.
#if defined(TERCEL_KERNELS_LANE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_LANE_SUMS_INL_H
#undef TERCEL_KERNELS_LANE_SUMS_INL_H
#else
#define TERCEL_KERNELS_LANE_SUMS_INL_H
#endif

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

inline constexpr int kRowSums = 4;

#if HWY_TARGET != HWY_SCALAR
/// Adds up the vector's groups of four lanes.
template <class Tag>
HWY_INLINE void store_folded(Tag tag, hn::Vec<Tag> value, float* to) {
  if constexpr (hn::MaxLanes(Tag()) > kRowSums) {
    constexpr hn::Half<Tag> kHalf;
    store_folded(kHalf, hn::Add(hn::LowerHalf(kHalf, value), hn::UpperHalf(kHalf, value)), to);
  } else {
    hn::StoreU(value, tag, to);
  }
}
#endif

/// The sum of each vector's lanes. Four together take few more shuffles than one alone.
HWY_INLINE void store_lane_sums(const Vec (&sums)[kRowSums], float* to) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kRowSums; ++i) to[i] = sum_of_lanes(sums[i]);
#else
  const auto merge = [](Vec a, Vec b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(kFloats, a, b), hn::InterleaveUpper(kFloats, a, b));
  };
  store_folded(kFloats, merge(merge(sums[0], sums[2]), merge(sums[1], sums[3])), to);
#endif
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
