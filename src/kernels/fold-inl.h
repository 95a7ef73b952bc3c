// Folding a run of floats into one vector, for the kernels that reduce or normalise rows.
#if defined(TERCEL_KERNELS_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_FOLD_INL_H
#undef TERCEL_KERNELS_FOLD_INL_H
#else
#define TERCEL_KERNELS_FOLD_INL_H
#endif

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// A long sum is made of partial sums of this many floats, which keeps its rounding error small.
inline constexpr int64_t kFoldRun = 256 * kLanes;

/// Joins any number of vectors in three levels of blocks, so that no running sum is long.
template <class Join>
class BlockedFold {
 public:
  HWY_INLINE BlockedFold(Vec neutral, Join join)
      : neutral_(neutral), low_(neutral), middle_(neutral), high_(neutral), join_(join) {}

  HWY_INLINE void add(Vec term) {
    low_ = join_(low_, term);
    if (HWY_LIKELY(++count_ % kBlock != 0)) return;
    middle_ = join_(middle_, low_);
    low_ = neutral_;
    if (count_ % (kBlock * kBlock) != 0) return;
    high_ = join_(high_, middle_);
    middle_ = neutral_;
  }

  HWY_INLINE Vec total() const { return count_ < kBlock ? low_ : join_(high_, join_(middle_, low_)); }

 private:
  static constexpr int64_t kBlock = 256;

  Vec neutral_;
  Vec low_;
  Vec middle_;
  Vec high_;
  Join join_;
  int64_t count_ = 0;
};

HWY_INLINE auto blocked_sum() {
  return BlockedFold(splat(0), [](Vec a, Vec b) HWY_ATTR { return hn::Add(a, b); });
}

/// `step(so_far, x)` takes in a vector of `x`, and `join` merges two partial results.
template <class Step, class Join>
HWY_INLINE Vec fold_floats(const float* x, int64_t count, Vec neutral, Step step, Join join) {
  BlockedFold runs(neutral, join);
  int64_t i = 0;
  while (i + 4 * kLanes <= count) {
    Vec a = neutral;
    Vec b = neutral;
    Vec c = neutral;
    Vec d = neutral;
    for (const int64_t end = std::min(i + kFoldRun, count); i + 4 * kLanes <= end; i += 4 * kLanes) {
      a = step(a, load(x + i));
      b = step(b, load(x + i + kLanes));
      c = step(c, load(x + i + 2 * kLanes));
      d = step(d, load(x + i + 3 * kLanes));
    }
    runs.add(join(join(a, b), join(c, d)));
  }
  Vec total = runs.total();
  for (; i + kLanes <= count; i += kLanes) total = step(total, load(x + i));
  if (i == count) return total;
  return hn::IfThenElse(hn::FirstN(kFloats, count - i), step(total, load_first(x + i, count - i)), total);
}

/// `step(sum, x)` adds the terms for a vector of `x`.
template <class Step>
HWY_INLINE float sum_of_terms(const float* x, int64_t count, Step step) {
  return sum_of_lanes(
      fold_floats(x, count, splat(0), step, [](Vec a, Vec b) HWY_ATTR { return hn::Add(a, b); }));
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
