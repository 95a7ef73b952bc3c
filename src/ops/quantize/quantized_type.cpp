#include "ops/quantize/quantized_type.h"

#include <algorithm>
#include <cmath>

namespace tercel {

bool is_quantized_type(DataType type) {
  if (is_integer(type)) return bit_width(type) <= 16;
  return is_float(type) && bit_width(type) <= 8 && type != DataType::Float8E8M0;
}

Quantizer::Quantizer(DataType type) : is_integer_(is_integer(type)) {
  const double count = std::ldexp(1.0, bit_width(type));
  lowest_ = type_class(type) == TypeClass::Signed ? -count / 2 : 0;
  highest_ = lowest_ + count - 1;
}

double Quantizer::shift(double scaled, double zero_point) const {
  if (is_integer_ && std::isnan(scaled)) return lowest_;
  if (is_integer_) return std::clamp(std::rint(scaled) + zero_point, lowest_, highest_);
  return zero_point == 0 ? scaled : scaled + zero_point;  // Adding 0 would lose the sign of -0.
}

kernels::ByteScale dynamic_scale(kernels::FloatRange range) {
  // The formula gives 0 for an input of zeros, which nothing could be divided by.
  const float scale = range.high == range.low ? 1 : (range.high - range.low) / 255;
  return {scale, static_cast<int32_t>(Quantizer(DataType::UInt8).shift(-range.low / scale, 0))};
}

std::span<const double> read_zero_points(RunContext& context, size_t input) {
  return context.has_input(input) ? context.read<double>(input) : std::span<const double>();
}

}  // namespace tercel
