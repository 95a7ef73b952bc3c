// The step of Einsum: the product of two tensors whose axes are named by indices, as a batch of matrix
// products.
#pragma once

#include "ops/operator.h"

namespace tercel {

struct IndexedAxis {
  int64_t index = 0;
  int64_t size = 1;
  int64_t stride = 0;
};
using IndexedAxes = SmallVector<IndexedAxis>;

/// A view in which no index occurs twice, and every size is 2 or more.
struct IndexedTensor {
  const void* data = nullptr;
  IndexedAxes axes;

  bool has(int64_t index) const { return stride(index) != 0; }
  /// 0 for an index that it lacks, along which it is broadcast.
  int64_t stride(int64_t index) const;
};

/// Multiplies tensors of float, double or uint64_t. Results lie in the step's scratch memory.
class Contraction {
 public:
  Contraction(RunContext& context, DataType type, bool uses_kernels)
      : context_(context), type_(type), uses_kernels_(uses_kernels) {}

  /// Sums the product over the indices that `keeps` turns down.
  IndexedTensor multiply(const IndexedTensor& a, const IndexedTensor& b,
                         FunctionRef<bool(int64_t)> keeps) const;
  /// Sums over the indices that `keeps` turns down.
  IndexedTensor sum(const IndexedTensor& tensor, FunctionRef<bool(int64_t)> keeps) const;
  /// Writes the elements densely, with the axes in `order`.
  void copy(const IndexedTensor& tensor, const IndexedAxes& order, void* target) const;

 private:
  void* allocate(int64_t count) const;
  /// The same as `copy`, but only if they do not lie so already.
  const void* arranged(const IndexedTensor& tensor, const IndexedAxes& order) const;

  RunContext& context_;
  DataType type_;
  bool uses_kernels_;
};

}  // namespace tercel
