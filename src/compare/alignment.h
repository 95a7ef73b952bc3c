// Laying the elements of one tensor over those of another, which may have its axes in another order.
#pragma once

#include <optional>
#include <vector>

#include "tensor/shape.h"
#include "tercel/tensor.h"

namespace tercel {

/// For each axis of the first tensor, the axis of the second, where axes of size 1 do not count. If it is
/// empty, the elements are in the same order.
using AxisOrder = std::vector<int64_t>;

/// Each order that makes `b` as large as `a`, the likeliest first. None if they differ in their elements.
std::vector<AxisOrder> axis_orders(IntSpan a, IntSpan b);

/// `b` in the shape `a`.
Tensor laid_over(IntSpan a, const Tensor& b, const AxisOrder& order);

/// A value in each of some runs, as float32.
using ValueTrace = std::vector<Tensor>;

struct Alignment {
  AxisOrder order;
  /// Relative, on a few thousand elements.
  double error = 0;
};

/// The order in which `b` is closest to `a`. Nothing unless they have as many elements in each run.
std::optional<Alignment> best_alignment(const ValueTrace& a, const ValueTrace& b, bool may_permute);

/// The factor for each channel that brings a trace closest to another of its shape.
struct ChannelFit {
  int64_t axis = 0;
  std::vector<float> factors;
  double error = 0;

  void apply_to(ValueTrace& trace) const;
};

/// Nothing if there are too few elements to tell.
std::optional<ChannelFit> fit_channels(const ValueTrace& a, const ValueTrace& b);

}  // namespace tercel
