#pragma once

#include "ops/operator.h"

namespace tercel {

/// The shape of `numpy.matmul`'s result: leading axes broadcast, and a vector's axis disappears.
Dims matmul_shape(const Dims& a, const Dims& b);

/// A matrix product of known shapes, as a batch of [rows, depth] by [depth, columns].
class MatMulBatch {
 public:
  MatMulBatch(IntSpan a, IntSpan b);

  int64_t count() const { return element_count(shape_); }
  /// Where the matrices of product `i` start, in elements.
  int64_t a_offset(int64_t i) const { return matrix_number(i, a_strides_) * rows * depth; }
  int64_t b_offset(int64_t i) const { return matrix_number(i, b_strides_) * depth * columns; }

  /// The plain way, for double and uint64_t.
  template <class T>
  void multiply(const T* a, const T* b, T* c, WatchedPool& pool) const;

  int64_t rows;
  int64_t depth;
  int64_t columns;

 private:
  int64_t matrix_number(int64_t i, const SmallInts& strides) const;

  SmallInts shape_;
  SmallInts a_strides_;
  SmallInts b_strides_;
};

}  // namespace tercel
