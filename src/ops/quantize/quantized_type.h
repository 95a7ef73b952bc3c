// The last step of quantization, which every operator with a quantized output shares.
#pragma once

#include <span>

#include "kernels/int8/elementwise.h"
#include "ops/operator.h"

namespace tercel {

/// True for the integers of up to 16 bits, and the signed floats of up to 8.
bool is_quantized_type(DataType type);

/// Turns numbers that are already scaled into elements of a quantized type.
class Quantizer {
 public:
  explicit Quantizer(DataType type);

  /// For an integer type, this rounds to even before the shift, and saturates after it. NaN gives the
  /// lowest number, as in ONNX Runtime.
  double shift(double scaled, double zero_point) const;

 private:
  bool is_integer_;
  double lowest_ = 0;
  double highest_ = 0;
};

/// What DynamicQuantizeLinear chooses for numbers in this range.
kernels::ByteScale dynamic_scale(kernels::FloatRange range);

/// Empty if the input is left out.
std::span<const double> read_zero_points(RunContext& context, size_t input);

}  // namespace tercel
