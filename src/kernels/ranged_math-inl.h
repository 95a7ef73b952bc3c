// For vector functions that hold only within a range, as Highway's own do.
#if defined(TERCEL_KERNELS_RANGED_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_RANGED_MATH_INL_H
#undef TERCEL_KERNELS_RANGED_MATH_INL_H
#else
#define TERCEL_KERNELS_RANGED_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

template <class Tag>
HWY_NOINLINE hn::Vec<Tag> each_lane(Tag tag, hn::Vec<Tag> x, double (*function)(double)) {
  std::array<hn::TFromD<Tag>, hn::MaxLanes(Tag())> lanes;
  hn::StoreU(x, tag, lanes.data());
  for (auto& lane : lanes) lane = static_cast<hn::TFromD<Tag>>(function(lane));
  return hn::LoadU(tag, lanes.data());
}

/// `fast(x)` from `low` to `high`, and the C library's function for any other lane and for NaN.
template <class Tag, class Fast>
HWY_INLINE hn::Vec<Tag> within(Tag tag, hn::Vec<Tag> x, hn::TFromD<Tag> low, hn::TFromD<Tag> high, Fast fast,
                               double (*library)(double)) {
  const auto inside = hn::And(hn::Ge(x, hn::Set(tag, low)), hn::Le(x, hn::Set(tag, high)));
  const auto result = fast(hn::IfThenElse(inside, x, hn::Set(tag, high)));
  if (HWY_LIKELY(hn::AllTrue(tag, inside))) return result;
  return hn::IfThenElse(inside, result, each_lane(tag, x, library));
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
