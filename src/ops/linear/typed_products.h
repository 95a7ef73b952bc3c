#pragma once

#include "kernels/typed_product.h"
#include "ops/common/share_runs.h"
#include "ops/operator.h"

namespace tercel {

/// Computes `count` products of one size on as many threads as they are worth.
template <class T>
void parallel_typed_products(int64_t count, FunctionRef<kernels::TypedProduct<T>(int64_t)> product_of,
                             WatchedPool& pool) {
  const auto multiply = std::get<kernels::TypedProductKernel<T>>(kernels::typed_product_kernels());
  const kernels::TypedProduct<T> first = product_of(0);
  constexpr int64_t kPiece = 64;
  const bool cuts_rows = first.rows >= std::min(first.columns, 2 * kPiece);
  const int64_t length = cuts_rows ? first.rows : first.columns;
  const int64_t breadth = cuts_rows ? first.columns : first.rows;
  const int64_t cost =
      checked_mul(first.depth * int64_t{sizeof(T)}, std::min(kPiece, length) * (breadth + 4));
  share_runs(pool, count, ceil_div(length, kPiece), cost, [&](int64_t i, int64_t piece, int64_t pieces) {
    const int64_t end = std::min((piece + pieces) * kPiece, length);
    if (cuts_rows) return multiply(product_of(i), piece * kPiece, end, 0, breadth);
    multiply(product_of(i), 0, breadth, piece * kPiece, end);
  });
}

/// What `make(T())` gives for the kernels' type that stands for `type`, or nothing if there is none.
template <class Make>
Task with_product_type(DataType type, const Make& make) {
  if (type == DataType::Float32) return make(float{});
  if (type == DataType::Float64) return make(double{});
  if (type == DataType::Int32 || type == DataType::UInt32) return make(uint32_t{});
  return type == DataType::Int64 || type == DataType::UInt64 ? make(uint64_t{}) : Task();
}

}  // namespace tercel
