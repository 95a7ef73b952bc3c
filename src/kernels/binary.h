// Element-wise loops over several inputs that are broadcast together.
#pragma once

#include <array>
#include <cstdint>

namespace tercel::kernels {

/// Consecutive rows of an output, and where each input's elements for them are.
struct BroadcastBlock {
  struct Walk {
    std::int64_t start = 0;
    std::int64_t row_stride = 0;
    /// 1, or 0 if one element serves a whole row.
    std::int64_t step = 0;

    std::int64_t at(std::int64_t row, std::int64_t column = 0) const {
      return start + row * row_stride + column * step;
    }
  };

  std::array<Walk, 3> inputs;
  std::int64_t output_start = 0;
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  std::int64_t output_at(std::int64_t row) const { return output_start + row * columns; }
};

/// Min and Max give NaN if either operand is NaN.
enum class Binary { Add, Sub, Mul, Div, Min, Max, PRelu };

/// `y` may be an input that is not broadcast.
void combine(Binary operation, const BroadcastBlock& block, const float* a, const float* b, float* y);

}  // namespace tercel::kernels
