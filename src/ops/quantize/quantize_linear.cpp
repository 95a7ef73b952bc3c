// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.

#include <algorithm>

#include "kernels/int8/elementwise.h"
#include "ops/common/share_runs.h"
#include "ops/quantize/quantized_type.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// What one element costs a kernel, as `parallel_for` counts it.
constexpr int64_t kConversionCost = 8;

std::optional<kernels::StoredType> stored_type_of(DataType type) {
  using enum kernels::StoredType;
  if (type == DataType::UInt8 || type == DataType::Int8) return type == DataType::UInt8 ? UInt8 : Int8;
  if (type == DataType::UInt16 || type == DataType::Int16) return type == DataType::UInt16 ? UInt16 : Int16;
  return std::nullopt;
}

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

  /// Shares the elements among threads, and calls `convert(run, first element)` for runs of them.
  template <class Convert>
  void for_each_run(RunContext& context, kernels::StoredType type, const Convert& convert) const {
    const Tensor& x = context.input(0);
    const int64_t count = context.input(1).size();
    const float* scales = context.read<float>(1).data();
    const std::span<float> zeros = context.scratch<float>(context.has_input(2) ? 0 : count);
    std::ranges::fill(zeros, 0.0F);
    const float* zero_points = context.has_input(2) ? context.read<float>(2).data() : zeros.data();
    const auto [outer, length, inner] =
        count == 1 ? AxisSplit{1, 1, x.size()} : split_at_axis(x.shape(), resolve_axis(axis_, x.rank()));
    const int64_t block = count == 1 ? 0 : block_;
    // A row either shares one scale, or has a scale for each element.
    const bool varies = count > 1 && (block > 0) == (inner > 1);
    const int64_t row_size = inner > 1 || count == 1 ? inner : length;
    const auto convert_row = [&, length = length, inner = inner](int64_t row, int64_t first, int64_t size) {
      for (const int64_t end = first + size; first < end; first += size) {
        int64_t at = varies ? first : row % length;
        if (block > 0 && inner > 1)
          at += (row / length * ceil_div(length, block) + row % length / block) * inner;
        if (block > 0 && inner == 1) {
          at = row * ceil_div(length, block) + first / block;
          size = std::min(end - first, block - first % block);
        }
        convert(kernels::QuantizedRun{type, size, scales + at, zero_points + at, varies},
                row * row_size + first);
      }
    };
    share_runs(context.pool(), x.size() / row_size, row_size, kConversionCost, convert_row);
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

  Task prepare(const InferContext& context) const override {
    const std::optional<kernels::StoredType> stored = stored_type_of(type_);
    if (!stored || context.type(0) != DataType::Float32 || precision_ != DataType::Float32) return {};
    return [this, stored = *stored](RunContext& run) {
      void* y = run.output(0).mutable_data();
      for_each_run(run, stored, [&](const kernels::QuantizedRun& part, int64_t first) {
        kernels::quantize(part, run.floats(0) + first, static_cast<std::byte*>(y) + bytes_for(type_, first));
      });
    };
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

  Task prepare(const InferContext& context) const override {
    const std::optional<kernels::StoredType> stored = stored_type_of(context.type(0));
    if (!stored) return {};
    return [this, stored = *stored](RunContext& run) {
      const Tensor& x = run.input(0);
      float* y = run.write<float>(0).data();
      for_each_run(run, stored, [&](const kernels::QuantizedRun& part, int64_t first) {
        kernels::dequantize(part, skip_elements(x.type(), x.data(), first), y + first);
      });
    };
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
    const kernels::ByteScale output = set_parameters(context, {low, high});
    const Quantizer quantizer(DataType::UInt8);
    std::transform(x.begin(), x.end(), context.write<double>(0).begin(),
                   [&](float value) { return quantizer.shift(value / output.scale, output.zero_point); });
  }

  Task prepare(const InferContext& /*context*/) const override {
    return [](RunContext& run) {
      const float* x = run.floats(0);
      const int64_t count = run.input(0).size();
      const kernels::ByteScale output = set_parameters(run, range_of(run, x, count));
      const auto zero_point = static_cast<float>(output.zero_point);
      uint8_t* y = run.output_bytes(0);
      run.pool().parallel_for(count, kConversionCost, [&](int64_t begin, int64_t end, int /*thread*/) {
        kernels::quantize({kernels::StoredType::UInt8, end - begin, &output.scale, &zero_point}, x + begin,
                          y + begin);
      });
    };
  }

 private:
  static kernels::FloatRange range_of(RunContext& context, const float* x, int64_t count) {
    const std::span<kernels::FloatRange> ranges =
        context.scratch<kernels::FloatRange>(context.pool().threads());
    std::ranges::fill(ranges, kernels::FloatRange());
    // The same cost as quantising, so that each thread meets the same elements twice.
    context.pool().parallel_for(count, kConversionCost, [&](int64_t begin, int64_t end, int thread) {
      ranges[thread].include(kernels::range_with_zero(x + begin, end - begin));
    });
    for (const kernels::FloatRange range : ranges) ranges.front().include(range);
    return ranges.front();
  }

  /// Writes outputs 1 and 2, and returns them.
  static kernels::ByteScale set_parameters(RunContext& context, kernels::FloatRange range) {
    const kernels::ByteScale output = dynamic_scale(range);
    context.write<float>(1)[0] = output.scale;
    context.write<uint8_t>(2)[0] = static_cast<uint8_t>(output.zero_point);
    return output;
  }
};

}  // namespace

void register_quantize_linear(OpRegistry& registry) {
  registry.add<QuantizeLinear>("QuantizeLinear", {.since = 10, .inputs = {2, 3}});
  registry.add<DequantizeLinear>("DequantizeLinear", {.since = 10, .inputs = {2, 3}});
  registry.add<DynamicQuantizeLinear>("DynamicQuantizeLinear", {.since = 11, .outputs = {3}});
}

}  // namespace tercel
