// What convolutions and matrix products share: biases, and dynamic-range quantisation.
#pragma once

#include "import/tflite/call.h"

namespace tercel {

/// Input `i`, or no value if it is left out. Integers are at the scale of the sums of `data` times `weights`,
/// whatever the file says.
GraphValue bias_of(const TfliteCall& call, size_t i, size_t data, size_t weights);

/// True for floats times 8-bit weights. TensorFlow Lite then quantises the floats in each run.
bool is_dynamic_range(const TfliteCall& call, size_t data, size_t weights);

struct DynamicRange {
  /// The axes of the data that share a scale.
  Ints axes;
  bool is_asymmetric = false;
  /// The sum of each output channel's weights, shaped to broadcast against the result.
  FunctionRef<Tensor()> weight_sums;
};

/// `product(x)`, which must be linear and keep the rank, with `x` quantised for it.
GraphValue dynamic_range_product(const TfliteCall& call, const GraphValue& x, const DynamicRange& how,
                                 FunctionRef<GraphValue(const GraphValue&)> product);

/// The real numbers that `x` stands for once it is quantised, with a scale and a zero point over `axes`.
GraphValue dynamically_rounded(GraphBuilder& graph, const GraphValue& x, const Ints& axes);

/// The sums of the real values of a constant over all axes but one.
Tensor sums_along(const TfliteValue& weights, int64_t kept_axis);

}  // namespace tercel
