#include "kernels/axis_loops.h"

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/axis_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// What a sum of `T` is kept in. Unsigned arithmetic wraps, and is right for signed integers too.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double,
                                 std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;

/// The columns that are taken down the rows together.
constexpr int64_t kStripColumns = 256;

template <class T>
HWY_INLINE bool is_number(T x) {
  if constexpr (std::is_floating_point_v<T>) return !std::isnan(x);
  return true;
}

template <class T>
T sum_of(const T* x, int64_t count) {
  Total<T> sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(32)
  for (int64_t i = 0; i < count; ++i) sum += static_cast<Total<T>>(x[i]);
  return static_cast<T>(sum);
}

template <class T, bool kGreatest>
T extreme_of(const T* x, int64_t count) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t kWidth = hn::MaxLanes(tag);
  const auto better = [](T a, T b) { return (kGreatest ? b > a : b < a) || !is_number(b) ? b : a; };
  T best = x[0];
  if (count < kWidth) return std::accumulate(x + 1, x + count, best, better);
  auto so_far = hn::LoadU(tag, x + count - kWidth);
  auto nans = hn::Not(hn::Eq(so_far, so_far));
  for (int64_t i = 0; i + kWidth < count; i += kWidth) {
    const auto next = hn::LoadU(tag, x + i);
    if constexpr (std::is_floating_point_v<T>) nans = hn::Or(nans, hn::IsNaN(next));
    so_far = kGreatest ? hn::Max(so_far, next) : hn::Min(so_far, next);
  }
  if (!hn::AllFalse(tag, nans)) return std::numeric_limits<T>::quiet_NaN();
  if constexpr (sizeof(T) > 1) {
    return hn::GetLane(kGreatest ? hn::MaxOfLanes(tag, so_far) : hn::MinOfLanes(tag, so_far));
  } else {
    std::array<T, kWidth> lanes;
    hn::StoreU(so_far, tag, lanes.data());
    for (const T lane : lanes) best = kGreatest ? std::max(best, lane) : std::min(best, lane);
    return best;
  }
}

enum class Search { Above, Below, Equal };

template <class T, Search kSearch>
int64_t find_first(const T* x, int64_t count, T value) {
  const auto passes = [value](auto tag, const T* from) HWY_ATTR {
    const auto next = hn::LoadU(tag, from);
    const auto bound = hn::Set(tag, value);
    if constexpr (kSearch == Search::Equal) {
      return hn::Eq(next, bound);
    } else if constexpr (std::is_floating_point_v<T>) {
      return hn::Not(kSearch == Search::Above ? hn::Le(next, bound) : hn::Ge(next, bound));
    } else {
      return kSearch == Search::Above ? hn::Gt(next, bound) : hn::Lt(next, bound);
    }
  };
  const hn::ScalableTag<T> tag;
  constexpr int64_t kWidth = hn::MaxLanes(tag);
  int64_t i = 0;
  for (; i + kWidth <= count; i += kWidth) {
    const auto found = passes(tag, x + i);
    if (!hn::AllFalse(tag, found)) return i + hn::FindFirstTrue(tag, found);
  }
  const hn::CappedTag<T, 1> one;
  while (i < count && hn::AllFalse(one, passes(one, x + i))) ++i;
  return i;
}

template <class T, bool kGreatest>
void locate_extremes(const T* x, int64_t rows, int64_t stride, int64_t columns, int64_t* positions) {
  for (int64_t first = 0; first < columns; first += kStripColumns) {
    const int64_t width = std::min(kStripColumns, columns - first);
    std::array<T, kStripColumns> best;
    std::array<std::int32_t, kStripColumns> best_row{};
    std::copy_n(x + first, width, best.begin());
    for (std::int32_t row = 1; row < rows; ++row) {
      const T* line = x + row * stride + first;
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) {
        const T next = line[i];
        const T old = best[i];
        const std::int32_t old_row = best_row[i];
        const bool wins = !(kGreatest ? next <= old : next >= old) & is_number(old);
        best[i] = wins ? next : old;
        best_row[i] = wins ? row : old_row;
      }
    }
    std::copy_n(best_row.begin(), width, positions + first);
  }
}

template <class T, class Join, int kNeutral>
void accumulate_down(const T* x, int64_t rows, int64_t stride, int64_t columns, T* y) {
  // A few columns go one by one, each with its total in a register.
  constexpr int64_t kFewColumns = 4;
  if (columns < kFewColumns) {
    for (int64_t i = 0; i < columns; ++i) {
      Total<T> total = kNeutral;
      for (int64_t row = 0; row < rows; ++row) {
        total = Join()(total, static_cast<Total<T>>(x[row * stride + i]));
        y[row * stride + i] = static_cast<T>(total);
      }
    }
    return;
  }
  for (int64_t first = 0; first < columns; first += kStripColumns) {
    const int64_t width = std::min(kStripColumns, columns - first);
    std::array<Total<T>, kStripColumns> totals;
    std::fill_n(totals.begin(), width, kNeutral);
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t start = row * stride + first;
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) {
        totals[i] = Join()(totals[i], static_cast<Total<T>>(x[start + i]));
        y[start + i] = static_cast<T>(totals[i]);
      }
    }
  }
}

template <class T>
constexpr AxisLoops<T> kLoopsOf{sum_of<T>,
                                extreme_of<T, true>,
                                extreme_of<T, false>,
                                find_first<T, Search::Above>,
                                find_first<T, Search::Below>,
                                find_first<T, Search::Equal>,
                                locate_extremes<T, true>,
                                locate_extremes<T, false>,
                                accumulate_down<T, std::plus<>, 0>,
                                accumulate_down<T, std::multiplies<>, 1>};

}  // namespace

const AllAxisLoops* axis_loop_table() {
  static constexpr AllAxisLoops kAll{kLoopsOf<float>,   kLoopsOf<double>,       kLoopsOf<std::int32_t>,
                                     kLoopsOf<int64_t>, kLoopsOf<std::uint8_t>, kLoopsOf<std::int8_t>};
  return &kAll;
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(axis_loop_table);

const AllAxisLoops& all_axis_loops() { return *HWY_DYNAMIC_DISPATCH(axis_loop_table)(); }

}  // namespace tercel::kernels
#endif
