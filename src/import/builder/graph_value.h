// A tensor in a graph that is being built, and the order in which its axes are stored.
#pragma once

#include <any>
#include <optional>
#include <string>
#include <vector>

#include "ops/operator.h"
#include "tensor/shape.h"

namespace tercel {

using Ints = std::vector<int64_t>;

/// A tensor with its axes in their *logical* order, which is that of the framework that it comes from. The
/// graph may store them in another, so a permutation costs nothing until an operator needs a certain layout.
/// One without a name is a left-out input.
struct GraphValue {
  std::string name;
  DataType type = DataType::Undefined;
  Dims shape;
  /// The stored tensor's axis `i` is the logical axis `order[i]`.
  Ints order;
  /// Of a number as in `x * 2`, which takes the type of what it meets.
  std::optional<double> number;
  /// What else an importer knows of the tensor. It survives `arranged` and `cast`, and new results have none.
  std::any attachment;

  int64_t rank() const { return std::ssize(shape); }
  const Dim& dim(int64_t axis) const { return shape[resolve_axis(axis, rank())]; }
  /// The size of an axis that may not be open.
  int64_t size(int64_t axis) const;
  int64_t stored_axis(int64_t axis) const;
};

using GraphValues = std::vector<GraphValue>;

/// `begin`, `begin + 1`, ..., `end - 1`.
Ints axis_range(int64_t begin, int64_t end);
/// Axis `i` of the result is axis `permutation[i]` of `x`. This adds no node.
GraphValue permuted(const GraphValue& x, const Ints& permutation);
/// The same for a weight, which is copied.
Tensor permuted(const Tensor& weight, const Ints& permutation);

}  // namespace tercel
