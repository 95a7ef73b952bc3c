// Loops along one axis, for each of the usual element types.
#pragma once

#include <cstdint>
#include <tuple>

namespace tercel::kernels {

template <class T>
struct AxisLoops {
  using Fold = T (*)(const T* x, std::int64_t count);
  /// The position of the first element that passes, or `count`.
  using Find = std::int64_t (*)(const T* x, std::int64_t count, T value);
  /// These go down `rows` runs of `columns` elements, which start `stride` apart.
  using Locate = void (*)(const T* x, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                          std::int64_t* positions);
  using Accumulate = void (*)(const T* x, std::int64_t rows, std::int64_t stride, std::int64_t columns, T* y);

  /// Of at least one element. A NaN makes the result NaN, and integers wrap.
  Fold sum, greatest, least;
  /// A NaN passes the first two.
  Find find_above, find_below, find_equal;
  /// The row of each column's first extreme. A NaN beats every number. There are under 2^31 rows.
  Locate locate_greatest, locate_least;
  /// `y` has the layout of `x`. The totals of floats are kept as doubles.
  Accumulate running_sums, running_products;
};

using AllAxisLoops = std::tuple<AxisLoops<float>, AxisLoops<double>, AxisLoops<std::int32_t>,
                                AxisLoops<std::int64_t>, AxisLoops<std::uint8_t>, AxisLoops<std::int8_t>>;

/// For the instruction set in use.
const AllAxisLoops& all_axis_loops();

}  // namespace tercel::kernels
