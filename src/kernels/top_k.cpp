#include "kernels/top_k.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/top_k.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

using Ints = hn::Vec<decltype(kInts)>;

/// Integers in the order of the floats, and all above the least integer.
HWY_INLINE Ints rank_keys(Vec x, bool largest) {
  const Ints size = hn::BitCast(kInts, hn::Abs(x));
  const Ints key = hn::IfThenElse(hn::RebindMask(kInts, hn::Lt(x, splat(0))), hn::Neg(size), size);
  const Ints ordered = hn::IfThenElse(hn::RebindMask(kInts, hn::IsNaN(x)),
                                      hn::Set(kInts, std::numeric_limits<std::int32_t>::max()), key);
  return largest ? ordered : hn::Neg(ordered);
}

}  // namespace

void rank_columns(const float* x, int64_t rows, int64_t stride, int64_t columns, int64_t k, bool largest,
                  std::int32_t* positions) {
  for (int64_t column = 0; column < columns; column += kLanes) {
    Ints keys[kMostRanked];
    Ints places[kMostRanked];
    for (int64_t i = 0; i < kMostRanked; ++i)
      keys[i] = places[i] = hn::Set(kInts, std::numeric_limits<std::int32_t>::min());
    for (std::int32_t row = 0; row < rows; ++row) {
      const Ints key = rank_keys(load_up_to(x + row * stride + column, columns - column), largest);
      // Those that it beats move down a place.
      auto wins = hn::Gt(key, keys[k - 1]);
      for (int64_t i = k - 1; i >= 0; --i) {
        const int64_t above = std::max<int64_t>(i - 1, 0);
        const auto wins_more = i > 0 ? hn::Gt(key, keys[above]) : hn::Gt(key, key);
        keys[i] = hn::IfThenElse(wins_more, keys[above], hn::Max(key, keys[i]));
        places[i] =
            hn::IfThenElse(wins_more, places[above], hn::IfThenElse(wins, hn::Set(kInts, row), places[i]));
        wins = wins_more;
      }
    }
    for (int64_t i = 0; i < k; ++i) {
      std::array<std::int32_t, kLanes> lanes;
      hn::StoreU(places[i], kInts, lanes.data());
      std::copy_n(lanes.begin(), std::min(kLanes, columns - column), positions + i * columns + column);
    }
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(rank_columns);

void rank_columns(const float* x, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                  std::int64_t k, bool largest, std::int32_t* positions) {
  HWY_DYNAMIC_DISPATCH(rank_columns)(x, rows, stride, columns, k, largest, positions);
}

}  // namespace tercel::kernels
#endif
