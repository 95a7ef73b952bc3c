#include "ops/linear/matmul_shape.h"

#include "ops/common/broadcast.h"

namespace tercel {
namespace {

template <class T>
std::span<const T> batch_axes(std::span<const T> shape) {
  return shape.first(std::max<size_t>(shape.size(), 2) - 2);
}

}  // namespace

Dims matmul_shape(const Dims& a, const Dims& b) {
  if (a.empty() || b.empty())
    reject("a scalar cannot be multiplied as a matrix: the shapes are {} and {}", list_text(a), list_text(b));
  const Dim& b_rows = b[b.size() == 1 ? 0 : b.size() - 2];
  if (conflict(a.back(), b_rows)) {
    reject("cannot multiply {} by {}: {} columns meet {} rows", list_text(a), list_text(b), a.back(), b_rows);
  }
  Dims shape = broadcast_shapes(batch_axes<Dim>(a), batch_axes<Dim>(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

MatMulBatch::MatMulBatch(IntSpan a, IntSpan b)
    : rows(a.size() > 1 ? a[a.size() - 2] : 1), depth(a.back()), columns(b.size() > 1 ? b.back() : 1) {
  a = batch_axes(a);
  b = batch_axes(b);
  if (element_count(b) == 1) {
    // One right-hand side makes the whole batch a single, taller product.
    rows *= element_count(a);
    return;
  }
  shape_.resize(std::max(a.size(), b.size()), 1);
  for (const IntSpan side : {a, b}) {
    for (size_t i = 0; i < side.size(); ++i) {
      if (side[i] != 1) shape_[shape_.size() - side.size() + i] = side[i];
    }
  }
  a_strides_ = broadcast_strides(a, shape_);
  b_strides_ = broadcast_strides(b, shape_);
}

template <class T>
void MatMulBatch::multiply(const T* a, const T* b, T* c, WatchedPool& pool) const {
  pool.parallel_for(count() * rows, 8 * depth * columns, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t row = begin; row < end; ++row) {
      const T* left = a + a_offset(row / rows) + row % rows * depth;
      const T* right = b + b_offset(row / rows);
      T* out = c + row * columns;
      std::fill_n(out, columns, T{0});
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t column = 0; column < columns; ++column)
          out[column] += left[k] * right[k * columns + column];
      }
    }
  });
}

template void MatMulBatch::multiply(const double*, const double*, double*, WatchedPool&) const;
template void MatMulBatch::multiply(const uint64_t*, const uint64_t*, uint64_t*, WatchedPool&) const;

int64_t MatMulBatch::matrix_number(int64_t i, const SmallInts& strides) const {
  int64_t number = 0;
  for (size_t axis = shape_.size(); axis-- > 0; i /= shape_[axis]) number += i % shape_[axis] * strides[axis];
  return number;
}

}  // namespace tercel
