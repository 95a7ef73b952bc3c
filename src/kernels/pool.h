#pragma once

#include <cstdint>
#include <span>

namespace tercel::kernels {

/// A NaN makes either NaN. The maximum of nothing is minus infinity.
enum class Pooling { Max, Average };

/// The part of one window that lies inside the input, along one axis.
struct PoolSpan {
  /// The distance of its first tap from the start of the axis, in elements.
  std::int64_t offset = 0;
  std::int64_t taps = 1;
  /// This axis's factor of what turns the window's sum into its average.
  float scale = 1;
  /// The inverse of `scale`, exactly.
  std::int64_t divisor = 1;
  /// How many windows from this one on are alike, and one pixel apart.
  std::int64_t run = 1;
};

/// What all output rows of a channels-last image have in common.
struct PoolRowLayout {
  std::int64_t channels = 0;
  /// The distances between a window's taps, in elements.
  std::int64_t row_step = 0;
  std::int64_t column_step = 0;
  std::span<const PoolSpan> columns;
};

/// Writes one row of the output: `channels` floats for each of the columns.
void pool_row(Pooling pooling, const PoolRowLayout& layout, const PoolSpan& row, const float* image,
              float* y);

}  // namespace tercel::kernels
