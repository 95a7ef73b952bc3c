// A few rows times a matrix that is read where it lies, because packing it would take longer than using it.
#pragma once

#include <cstdint>

#include "kernels/long_sum.h"
#include "kernels/strided_matrix.h"

namespace tercel::kernels {

/// c[rows, columns] = a[rows, depth] * b[depth, columns]. `a` and `c` have a column stride of 1.
struct UnpackedProduct {
  StridedMatrix<const float> a;
  StridedMatrix<const float> b;
  StridedMatrix<float> c;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  /// The product is added to what `c` holds.
  bool accumulates = false;
};

/// The rows or the columns of `b` must each be one run of memory, and the sums must not be long.
inline bool can_multiply_unpacked(const StridedMatrix<const float>& b, std::int64_t depth) {
  return (b.row_stride == 1 || b.column_stride == 1) && !is_long_sum(depth);
}

/// There must be at least one row. A row's result does not depend on how many others there are.
void multiply_unpacked(const UnpackedProduct& product);

}  // namespace tercel::kernels
