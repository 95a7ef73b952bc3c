#include "ops/linear/contraction.h"

#include <algorithm>

#include "base/work.h"
#include "ops/common/packed_matrix.h"
#include "ops/common/strided_copy.h"
#include "ops/linear/typed_products.h"

namespace tercel {
namespace {

/// c[count, rows, columns] from a[count, rows, depth] and b[count, columns, depth].
struct RowProducts {
  int64_t count;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const void* a;
  const void* b;
  void* c;
};

int64_t elements_along(const IndexedAxes& axes) {
  int64_t count = 1;
  for (const IndexedAxis& axis : axes) count = checked_mul(count, axis.size);
  return count;
}

/// The three in a row, with the strides of a dense tensor.
IndexedAxes dense_axes(IndexedAxes axes, const IndexedAxes& middle, const IndexedAxes& inner) {
  axes.append(middle);
  axes.append(inner);
  int64_t stride = elements_along(axes);
  for (IndexedAxis& axis : axes) axis.stride = stride /= axis.size;
  return axes;
}

template <class T>
void multiply_rows_in_place(const RowProducts& p, WatchedPool& pool) {
  const auto product_of = [&](int64_t i) -> kernels::TypedProduct<T> {
    return {{static_cast<const T*>(p.a) + i * p.rows * p.depth, p.depth, 1},
            {static_cast<const T*>(p.b) + i * p.columns * p.depth, 1, p.depth},
            {static_cast<T*>(p.c) + i * p.rows * p.columns, p.columns, 1},
            p.rows,
            p.depth,
            p.columns};
  };
  parallel_typed_products<T>(p.count, product_of, pool);
}

template <class T, class Sum = T>
void multiply_rows_plainly(const RowProducts& p, WatchedPool& pool) {
  pool.parallel_for(p.count * p.rows, 8 * p.columns * p.depth,
                    [&](int64_t begin, int64_t end, int /*thread*/) {
                      for (int64_t row = begin; row < end; ++row) {
                        const T* left = static_cast<const T*>(p.a) + row * p.depth;
                        const T* right = static_cast<const T*>(p.b) + row / p.rows * p.columns * p.depth;
                        for (int64_t column = 0; column < p.columns; ++column, right += p.depth) {
                          Sum sum = 0;
                          for (int64_t k = 0; k < p.depth; ++k) sum += static_cast<Sum>(left[k]) * right[k];
                          static_cast<T*>(p.c)[row * p.columns + column] = static_cast<T>(sum);
                        }
                      }
                    });
}

void multiply_rows_with_gemm(const RowProducts& p, RunContext& context) {
  kernels::MatrixSource source{
      .depth = p.depth, .columns = p.columns, .depth_stride = 1, .column_stride = p.depth};
  float* packed = context.scratch<float>(kernels::packed_floats(source)).data();
  for (int64_t i = 0; i < p.count; ++i) {
    context.check_watches();
    source.data = static_cast<const float*>(p.b) + i * p.columns * p.depth;
    kernels::pack_matrix(source, packed);
    parallel_gemm({.a = {static_cast<const float*>(p.a) + i * p.rows * p.depth, p.rows, p.depth, p.depth},
                   .packed_b = packed,
                   .columns = p.columns,
                   .c = static_cast<float*>(p.c) + i * p.rows * p.columns,
                   .c_stride = p.columns},
                  context.pool());
  }
}

void multiply_rows(const RowProducts& products, DataType type, bool uses_kernels, RunContext& context) {
  context.count_work(work_of(products.count, products.rows, products.columns, products.depth));
  WatchedPool& pool = context.pool();
  // A short sum would leave most of a vector idle.
  constexpr int64_t kShortSum = 16;
  const bool is_matrix = products.rows > 1 && products.columns > 1;
  uses_kernels = uses_kernels && (is_matrix || products.depth >= kShortSum);
  if (type == DataType::Float64)
    return (uses_kernels ? multiply_rows_in_place<double> : multiply_rows_plainly<double>)(products, pool);
  if (type != DataType::Float32) return multiply_rows_plainly<uint64_t>(products, pool);
  // Packing does not pay for a product with a vector.
  if (is_matrix) return multiply_rows_with_gemm(products, context);
  (uses_kernels ? multiply_rows_in_place<float> : multiply_rows_plainly<float, double>)(products, pool);
}

}  // namespace

int64_t IndexedTensor::stride(int64_t index) const {
  for (const IndexedAxis& axis : axes) {
    if (axis.index == index) return axis.stride;
  }
  return 0;
}

void* Contraction::allocate(int64_t count) const {
  return context_.scratch<std::byte>(checked_mul(count, static_cast<int64_t>(element_size(type_)))).data();
}

void Contraction::copy(const IndexedTensor& tensor, const IndexedAxes& order, void* target) const {
  CopyLayout layout;
  for (const IndexedAxis& axis : order) layout.add_dense(axis.size, tensor.stride(axis.index));
  const auto loops = type_ == DataType::Float32 ? StridedCopy::Loops::Simd : StridedCopy::Loops::Plain;
  StridedCopy(type_, layout, loops)(tensor.data, target, context_.pool());
}

const void* Contraction::arranged(const IndexedTensor& tensor, const IndexedAxes& order) const {
  const auto is_in_place = [&](const IndexedAxis& axis) { return tensor.stride(axis.index) == axis.stride; };
  if (std::all_of(order.begin(), order.end(), is_in_place)) return tensor.data;
  void* target = allocate(elements_along(order));
  copy(tensor, order, target);
  return target;
}

IndexedTensor Contraction::multiply(const IndexedTensor& a, const IndexedTensor& b,
                                    FunctionRef<bool(int64_t)> keeps) const {
  IndexedAxes batch;
  IndexedAxes rows;
  IndexedAxes columns;
  IndexedAxes depth;
  for (const IndexedAxis& axis : a.axes)
    (!keeps(axis.index) ? depth : b.has(axis.index) ? batch : rows).push_back(axis);
  for (const IndexedAxis& axis : b.axes) {
    if (!a.has(axis.index)) (keeps(axis.index) ? columns : depth).push_back(axis);
  }
  const IndexedAxes axes = dense_axes(batch, rows, columns);
  void* result = allocate(elements_along(axes));
  multiply_rows({.count = elements_along(batch),
                 .rows = elements_along(rows),
                 .columns = elements_along(columns),
                 .depth = elements_along(depth),
                 .a = arranged(a, dense_axes(batch, rows, depth)),
                 .b = arranged(b, dense_axes(batch, columns, depth)),
                 .c = result},
                type_, uses_kernels_, context_);
  return {result, axes};
}

IndexedTensor Contraction::sum(const IndexedTensor& tensor, FunctionRef<bool(int64_t)> keeps) const {
  const auto is_kept = [&](const IndexedAxis& axis) { return keeps(axis.index); };
  if (std::all_of(tensor.axes.begin(), tensor.axes.end(), is_kept)) return tensor;
  const int64_t integer_one = 1;
  void* one = allocate(1);
  convert_elements(DataType::Int64, &integer_one, type_, one, 1);
  return multiply(tensor, {.data = one}, keeps);
}

}  // namespace tercel
