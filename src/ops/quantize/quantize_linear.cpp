// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.

#include <algorithm>

#include "ops/quantize/quantized_type.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// Each element takes a scale (input 1) and a zero point (input 2): one for all, one for each position
/// along an axis, or one for each block along it.
class ScaledConversion : public Operator {
 public:
  explicit ScaledConversion(const NodeContext& node)
      : axis_(node.get_int("axis", 1)), block_(node.get_int("block_size", 0)) {
    require(block_ >= 0, "'block_size' is {}, but cannot be negative", block_);
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, context.shape(0));
    const Dims& scale = context.shape(1);
    const Dim count = product(scale);
    if (scale.size() <= 1 && !conflict(count, 1)) {
      if (count.known()) context.require_scalar(2, "the zero point of a single scale");
      return;
    }
    Dims expected = context.shape(0);
    Dim& length = expected[resolve_axis(axis_, context.rank(0))];
    if (block_ > 0) length = ceil_div(length, Dim(block_));
    context.require_shape(1, block_ > 0 ? expected : Dims{length}, "the scale");
    context.require_shape(2, scale, "the zero point");
  }

 protected:
  /// Calls `visit(element, scale)` with the positions of each element and of its scale.
  template <class Visit>
  void for_each_element(const RunContext& context, const Visit& visit) const {
    const Tensor& x = context.input(0);
    if (context.input(1).size() == 1) {
      for (int64_t i = 0; i < x.size(); ++i) visit(i, 0);
      return;
    }
    const auto [outer, length, inner] = split_at_axis(x.shape(), resolve_axis(axis_, x.rank()));
    const int64_t step = block_ > 0 ? 1 : 0;
    for (int64_t slice = 0, element = 0; slice < outer; ++slice) {
      for (int64_t position = 0; position < length; ++position) {
        const int64_t first =
            block_ > 0 ? (slice * ceil_div(length, block_) + position / block_) * inner : position;
        for (int64_t i = 0; i < inner; ++i) visit(element++, first + i * step);
      }
    }
  }

 private:
  int64_t axis_;
  int64_t block_;
};

bool is_arithmetic_float(DataType type) { return is_float(type) && bit_width(type) >= 16; }

double round_to_precision(DataType type, double value) {
  if (type == DataType::Float32) return static_cast<float>(value);
  if (type == DataType::Float64) return value;
  return decode_narrow_float(type, encode_narrow_float(type, value, Overflow::ToInfinityOrNan));
}

DataType division_precision(DataType scale) {
  if (scale == DataType::Int32) return DataType::Float64;
  return scale == DataType::Float8E8M0 ? DataType::Float32 : scale;
}

class QuantizeLinear final : public ScaledConversion {
 public:
  explicit QuantizeLinear(const NodeContext& node)
      : ScaledConversion(node),
        type_(node.get_data_type("output_dtype", node.has_input(2) ? node.type(2) : DataType::UInt8)),
        precision_(node.get_data_type("precision", division_precision(node.type(1)))),
        overflow_(node.get_flag("saturate", true) ? Overflow::Saturate : Overflow::ToInfinityOrNan) {}

  void infer_types(InferContext& context) const override {
    using enum DataType;
    context.require_type(0, {Float32, Float16, BFloat16, Int32});
    context.require_type(1, {Float32, Float16, BFloat16, Int32, Float8E8M0});
    context.require_type(2, {type_});
    require(is_quantized_type(type_),
            "cannot quantize to {}: expected an integer of up to 16 bits, or a float of up to 8", type_);
    require(is_arithmetic_float(precision_), "'precision' is {}, but must be a float of 16 bits or more",
            precision_);
    context.set_type(0, type_);
  }

  void run(RunContext& context) const override {
    const std::span<const double> x = context.read<double>(0);
    const std::span<const double> scales = context.read<double>(1);
    const std::span<const double> zeros = read_zero_points(context, 2);
    const std::span<double> y = context.scratch<double>(std::ssize(x));
    const Quantizer quantizer(type_);
    const auto rounded = [this](double value) { return round_to_precision(precision_, value); };
    for_each_element(context, [&](int64_t i, int64_t s) {
      y[i] = quantizer.shift(rounded(rounded(x[i]) / rounded(scales[s])), zeros.empty() ? 0 : zeros[s]);
    });
    convert_elements(DataType::Float64, y.data(), type_, context.output(0).mutable_data(), std::ssize(y),
                     overflow_);
  }

 private:
  DataType type_;
  DataType precision_;
  Overflow overflow_;
};

class DequantizeLinear final : public ScaledConversion {
 public:
  explicit DequantizeLinear(const NodeContext& node)
      : ScaledConversion(node), type_(node.get_data_type("output_dtype", node.type(1))) {}

  void infer_types(InferContext& context) const override {
    using enum DataType;
    require(is_quantized_type(context.type(0)) || context.type(0) == Int32,
            "cannot dequantize {}: expected int32, an integer of up to 16 bits, or a float of up to 8",
            context.type(0));
    context.require_type(1, {Float32, Float16, BFloat16, Float8E8M0});
    context.require_same_type(0, 2);
    require(is_arithmetic_float(type_) && type_ != Float64,
            "cannot dequantize to {}: set 'output_dtype' to float, float16 or bfloat16", type_);
    context.set_type(0, type_);
  }

  void run(RunContext& context) const override {
    const std::span<const double> x = context.read<double>(0);
    const std::span<const float> scales = context.read<float>(1);
    const std::span<const double> zeros = read_zero_points(context, 2);
    const std::span<float> y = context.write<float>(0);
    for_each_element(context, [&](int64_t i, int64_t s) {
      y[i] = static_cast<float>(x[i] - (zeros.empty() ? 0 : zeros[s])) * scales[s];
    });
  }

 private:
  DataType type_;
};

class DynamicQuantizeLinear final : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::Float32});
    context.set_type(0, DataType::UInt8);
    context.set_output(1, tensor_info(DataType::Float32, Dims()));
    context.set_output(2, tensor_info(DataType::UInt8, Dims()));
  }

  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  void run(RunContext& context) const override {
    const std::span<const float> x = context.read<float>(0);
    float low = 0;
    float high = 0;
    for (const float value : x) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    // The formula gives 0 for an input of zeros, which nothing could be divided by.
    const float scale = high == low ? 1 : (high - low) / 255;
    const Quantizer quantizer(DataType::UInt8);
    const double zero_point = quantizer.shift(-low / scale, 0);
    std::transform(x.begin(), x.end(), context.write<double>(0).begin(),
                   [&](float value) { return quantizer.shift(value / scale, zero_point); });
    context.write<float>(1)[0] = scale;
    context.write<double>(2)[0] = zero_point;
  }
};

}  // namespace

void register_quantize_linear(OpRegistry& registry) {
  registry.add<QuantizeLinear>("QuantizeLinear", {.since = 10, .inputs = {2, 3}});
  registry.add<DequantizeLinear>("DequantizeLinear", {.since = 10, .inputs = {2, 3}});
  registry.add<DynamicQuantizeLinear>("DynamicQuantizeLinear", {.since = 11, .outputs = {3}});
}

}  // namespace tercel
