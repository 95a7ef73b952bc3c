#pragma once

#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "base/lasting_buffer.h"
#include "base/watched_pool.h"
#include "kernels/gemm.h"

namespace tercel {

/// True if the kernels need seconds for it, which is too long for one item of a parallel loop.
bool is_long_product(double operations);

/// Computes all of `problem`, on as many threads as it is worth.
void parallel_gemm(const kernels::Gemm& problem, WatchedPool& pool);

/// The same for `count` problems of about the size of the first.
void parallel_gemms(int64_t count, FunctionRef<kernels::Gemm(int64_t)> problem_of, WatchedPool& pool);

/// A row-major matrix: [depth, columns], or [columns, depth] if `transposed`.
kernels::MatrixSource matrix_in_rows(const void* data, int64_t depth, int64_t columns, bool transposed);

/// Weights, laid out once for the GEMM kernel of their format and of the instruction set in use.
class PackedMatrix {
 public:
  PackedMatrix() = default;
  explicit PackedMatrix(const kernels::MatrixSource& source,
                        kernels::WeightFormat format = kernels::WeightFormat::Float32);

  /// From floats at any alignment.
  static PackedMatrix from_rows(const void* data, int64_t depth, int64_t columns, bool transposed) {
    return PackedMatrix(matrix_in_rows(data, depth, columns, transposed));
  }

  /// For a format that is widened: real = (stored - zero point) * scale.
  void scale_columns(std::span<const float> scales, std::span<const int32_t> zero_points);

  kernels::WeightFormat format() const { return format_; }
  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }
  /// The panels of float32 weights, for a kernel that reads them itself.
  const float* data() const { return panels_.as<float>(); }

  /// Writes one column of floats as they were given, in 32 or 16 bits.
  void copy_column(int64_t column, void* y) const;

  /// c[rows, columns] = epilogue(a[rows, depth] * this), with both `a` and `c` contiguous. Change the
  /// result's strides for anything else, and pass it to `parallel_gemm` or `kernels::gemm`.
  kernels::Gemm product(const void* a, int64_t rows, void* c, const kernels::Epilogue& epilogue = {}) const {
    return {.a = {.data = a, .count = rows, .depth = depth_, .stride = depth_},
            .packed_b = panels_.data(),
            .columns = columns_,
            .c = c,
            .c_stride = columns_,
            .epilogue = epilogue,
            .format = format_,
            .column_scales = column_scales_.empty() ? nullptr : column_scales_.data()};
  }

 private:
  kernels::WeightFormat format_ = kernels::WeightFormat::Float32;
  int64_t depth_ = 0;
  int64_t columns_ = 0;
  LastingBuffer panels_;
  std::vector<float> column_scales_;
};

}  // namespace tercel
