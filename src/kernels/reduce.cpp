#include "kernels/reduce.h"

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fold-inl.h"
#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

template <Reduction kReduction>
struct Reducer {
  static constexpr bool kSums = kReduction <= Reduction::SumOfSizes;
  static constexpr bool kMultiplies = kReduction == Reduction::Product;
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr float kNeutral = kSums                          ? 0
                                    : kMultiplies                  ? 1
                                    : kReduction == Reduction::Max ? -kInfinity
                                                                   : kInfinity;

  static HWY_INLINE Vec join(Vec a, Vec b) {
    if (kSums) return hn::Add(a, b);
    if (kMultiplies) return hn::Mul(a, b);
    const Vec extreme = kReduction == Reduction::Max ? at_least(a, b) : at_most(a, b);
    return hn::IfThenElse(hn::IsNaN(b), b, extreme);
  }

  static HWY_INLINE Vec step(Vec so_far, Vec x) {
    if (kReduction == Reduction::SumOfSquares) return hn::MulAdd(x, x, so_far);
    return join(so_far, kReduction == Reduction::SumOfSizes ? hn::Abs(x) : x);
  }

  static HWY_INLINE float across_lanes(Vec x) {
    if (kSums) return sum_of_lanes(x);
    if (kMultiplies) {
      std::array<float, kLanes> lanes;
      store(x, lanes.data());
      return static_cast<float>(std::accumulate(lanes.begin(), lanes.end(), 1.0, std::multiplies<>()));
    }
    if (!hn::AllFalse(kFloats, hn::IsNaN(x))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(kReduction == Reduction::Max ? hn::MaxOfLanes(kFloats, x)
                                                    : hn::MinOfLanes(kFloats, x));
  }

  static void along_rows(const float* x, int64_t rows, int64_t length, float* y) {
    for (int64_t row = 0; row < rows; ++row) {
      y[row] = across_lanes(fold_floats(
          x + row * length, length, splat(kNeutral), [](Vec a, Vec b) HWY_ATTR { return step(a, b); },
          [](Vec a, Vec b) HWY_ATTR { return join(a, b); }));
    }
  }

  /// Takes the rows of one band into `y`.
  static HWY_INLINE void add_band(const float* x, int64_t rows, int64_t stride, int64_t columns, float* y) {
    constexpr int64_t kAccumulators = 4;
    int64_t column = 0;
    for (; column + kAccumulators * kLanes <= columns; column += kAccumulators * kLanes) {
      Vec partial[kAccumulators] = {splat(kNeutral), splat(kNeutral), splat(kNeutral), splat(kNeutral)};
      for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
        for (int64_t k = 0; k < kAccumulators; ++k)
          partial[k] = step(partial[k], load(x + row * stride + column + k * kLanes));
      }
#pragma GCC unroll 4
      for (int64_t k = 0; k < kAccumulators; ++k)
        store(join(load(y + column + k * kLanes), partial[k]), y + column + k * kLanes);
    }
    for (; column < columns; column += kLanes) {
      const int64_t width = columns - column;
      Vec partial = splat(kNeutral);
      for (int64_t row = 0; row < rows; ++row)
        partial = step(partial, load_up_to(x + row * stride + column, width));
      store_up_to(join(load_up_to(y + column, width), partial), y + column, width);
    }
  }

  static void along_columns(const float* x, int64_t rows, int64_t stride, int64_t columns, float* y) {
    // Bands keep both the rounding error of a sum and the number of pages in use small.
    constexpr int64_t kBand = 128;
    std::fill_n(y, columns, kNeutral);
    if (!kSums || rows <= kBand * kBand) {
      for (int64_t row = 0; row < rows; row += kBand)
        add_band(x + row * stride, std::min(kBand, rows - row), stride, columns, y);
      return;
    }
    // The bands' sums would be many too, so they are added up in parts.
    const int64_t part_rows = std::max(kBand * kBand, rows / kBand);
    std::array<float, 256> part;
    for (int64_t column = 0; column < columns; column += std::ssize(part)) {
      const int64_t width = std::min<int64_t>(std::ssize(part), columns - column);
      for (int64_t row = 0; row < rows; row += part_rows) {
        along_columns(x + row * stride + column, std::min(part_rows, rows - row), stride, width, part.data());
        for (int64_t i = 0; i < width; ++i) y[column + i] += part[i];
      }
    }
  }
};

/// It takes the largest element out first. If that is infinite or NaN, it is the result.
template <>
struct Reducer<Reduction::LogSumExp> {
  static HWY_INLINE Vec finished(Vec largest, Vec sum) {
    return hn::IfThenElse(hn::IsFinite(largest), hn::Add(largest, vector_log(sum)), largest);
  }

  static void along_rows(const float* x, int64_t rows, int64_t length, float* y) {
    for (int64_t row = 0; row < rows; ++row, x += length) {
      Reducer<Reduction::Max>::along_rows(x, 1, length, y + row);
      const Vec largest = splat(y[row]);
      const float sum = sum_of_terms(x, length, [&](Vec so_far, Vec next) HWY_ATTR {
        return hn::Add(so_far, exp_of_nonpositive(hn::Sub(next, largest)));
      });
      y[row] = hn::GetLane(finished(largest, splat(sum)));
    }
  }

  static void along_columns(const float* x, int64_t rows, int64_t stride, int64_t columns, float* y) {
    Reducer<Reduction::Max>::along_columns(x, rows, stride, columns, y);
    for (int64_t column = 0; column < columns; column += kLanes) {
      const int64_t width = columns - column;
      const Vec largest = load_up_to(y + column, width);
      auto sum = blocked_sum();
      for (int64_t row = 0; row < rows; ++row)
        sum.add(exp_of_nonpositive(hn::Sub(load_up_to(x + row * stride + column, width), largest)));
      store_up_to(finished(largest, sum.total()), y + column, width);
    }
  }
};

template <class Use>
HWY_INLINE void with_reducer(Reduction reduction, Use use) {
  using enum Reduction;
  switch (reduction) {
    case Sum: return use(Reducer<Sum>());
    case SumOfSquares: return use(Reducer<SumOfSquares>());
    case SumOfSizes: return use(Reducer<SumOfSizes>());
    case Product: return use(Reducer<Product>());
    case Max: return use(Reducer<Max>());
    case Min: return use(Reducer<Min>());
    case LogSumExp: return use(Reducer<LogSumExp>());
  }
}

}  // namespace

void reduce_rows(Reduction reduction, const float* x, int64_t rows, int64_t length, float* y) {
  with_reducer(reduction, [&](auto reducer) { reducer.along_rows(x, rows, length, y); });
}

void reduce_columns(Reduction reduction, const float* x, int64_t rows, int64_t stride, int64_t columns,
                    float* y) {
  with_reducer(reduction, [&](auto reducer) { reducer.along_columns(x, rows, stride, columns, y); });
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(reduce_rows);
HWY_EXPORT(reduce_columns);

void reduce_rows(Reduction reduction, const float* x, std::int64_t rows, std::int64_t length, float* y) {
  HWY_DYNAMIC_DISPATCH(reduce_rows)(reduction, x, rows, length, y);
}

void reduce_columns(Reduction reduction, const float* x, std::int64_t rows, std::int64_t stride,
                    std::int64_t columns, float* y) {
  HWY_DYNAMIC_DISPATCH(reduce_columns)(reduction, x, rows, stride, columns, y);
}

}  // namespace tercel::kernels
#endif
