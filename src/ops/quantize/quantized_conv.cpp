// ConvInteger and QLinearConv. Sums are taken in integers, and wrap at 32 bits.

#include <algorithm>
#include <array>
#include <numeric>

#include "base/work.h"
#include "ops/conv/conv_shape.h"
#include "ops/quantize/quantized_type.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// A scale or zero point of the weights: one for all filters, or one for each.
template <class T>
T for_filter(std::span<const T> values, int64_t filter) {
  return values[values.size() == 1 ? 0 : filter];
}

/// The elements less their zero points, of which there is one, or one for each position along axis 0.
std::span<const int16_t> centred_bytes(RunContext& context, size_t input, size_t zero_point) {
  const Tensor& tensor = context.input(input);
  const std::span<int16_t> values = context.scratch<int16_t>(tensor.size());
  convert_elements(tensor.type(), tensor.data(), DataType::Int16, values.data(), tensor.size());
  if (!context.has_input(zero_point)) return values;
  const std::span<const int16_t> zeros = context.read<int16_t>(zero_point);
  const int64_t run = tensor.size() / std::ssize(zeros);
  for (int64_t i = 0; i < std::ssize(zeros); ++i) {
    for (int16_t& value : values.subspan(i * run, run)) value = static_cast<int16_t>(value - zeros[i]);
  }
  return values;
}

/// Where each tap of the window at `pixel` lies within a channel, or -1 for one in the padding.
void locate_taps(const WindowAxes& axes, IntSpan kernel, IntSpan pixel, std::span<int64_t> offsets) {
  SmallInts tap(kernel.size());
  for (int64_t& offset : offsets) {
    offset = 0;
    for (size_t i = 0; i < axes.size() && offset >= 0; ++i) {
      const int64_t position = axes[i].position(pixel[i], tap[i]);
      offset = position >= 0 && position < axes[i].input ? offset * axes[i].input + position : -1;
    }
    next_index(tap, kernel);
  }
}

class IntegerConvolution : public Operator {
 public:
  void infer_shapes(InferContext& context) const override {
    context.set_shape(
        0, rule_.output_shape(InferContext(context.node(), conv_inputs(context)), context.shape(0)));
    context.require_scalar(kInputZeroPoint, "the input's zero point");
    require_one_or_per_filter(context, weights_zero_point_, "the weights' zero point");
  }

  Dim multiply_adds(const InferContext& context) const override {
    return conv_multiply_adds(InferContext(context.node(), conv_inputs(context)),
                              context.output(0).shape.value_or(Dims()));
  }

 protected:
  static constexpr size_t kInputZeroPoint = 2;
  static constexpr size_t kBias = 8;

  IntegerConvolution(const NodeContext& node, size_t weights, size_t weights_zero_point)
      : rule_(node), weights_(weights), weights_zero_point_(weights_zero_point) {}

  void check_operand_types(const InferContext& context) const {
    for (const size_t input : {size_t{0}, weights_})
      context.require_type(input, {DataType::UInt8, DataType::Int8});
    context.require_same_type(0, kInputZeroPoint);
    context.require_same_type(weights_, weights_zero_point_);
  }

  void require_one_or_per_filter(const InferContext& context, size_t input, std::string_view role) const {
    if (!context.has_input(input)) return;
    const Dims& shape = context.shape(input);
    if (shape.size() > 1 || conflict(product(shape), 1))
      context.require_shape(input, {context.shape(weights_).front()}, role);
  }

  /// Sets `sums`, which has the output's shape.
  void convolve(RunContext& context, std::span<int32_t> sums) const {
    const IntSpan x_shape = context.input(0).shape();
    const IntSpan kernel = IntSpan(context.input(weights_).shape()).subspan(2);
    const IntSpan y_shape = context.output(0).shape();
    const WindowAxes axes = rule_.resolve(x_shape.subspan(2), kernel);
    const int64_t x_plane = element_count(x_shape.subspan(2));
    const int64_t y_plane = element_count(y_shape.subspan(2));
    const int64_t channels = x_shape[1] / rule_.groups();
    const int64_t filters = y_shape[1] / rule_.groups();
    const int16_t* x = centred_bytes(context, 0, kInputZeroPoint).data();
    const int16_t* w = centred_bytes(context, weights_, weights_zero_point_).data();
    const int32_t* bias = context.has_input(kBias) ? context.read<int32_t>(kBias).data() : nullptr;
    const std::span<int64_t> offsets = context.scratch<int64_t>(channels == 0 ? 0 : element_count(kernel));
    const std::span<int16_t> window = context.scratch<int16_t>(channels * std::ssize(offsets));

    SmallInts pixel(kernel.size());
    for (int64_t at = 0; at < y_plane; ++at, next_index(pixel, y_shape.subspan(2))) {
      locate_taps(axes, kernel, pixel, offsets);
      // The groups of all images follow each other, in the input as in the output.
      for (int64_t group = 0; group < y_shape[0] * rule_.groups(); ++group) {
        context.count_work(work_of(filters + 1, std::ssize(window) + 1));
        int16_t* next = window.data();
        for (int64_t channel = group * channels; channel < (group + 1) * channels; ++channel) {
          for (const int64_t offset : offsets)
            *next++ = offset < 0 ? int16_t{0} : x[channel * x_plane + offset];
        }
        for (int64_t plane = group * filters; plane < (group + 1) * filters; ++plane) {
          const int64_t filter = plane % y_shape[1];
          const auto start = static_cast<uint32_t>(bias ? bias[filter] : 0);
          sums[plane * y_plane + at] = static_cast<int32_t>(
              std::inner_product(window.begin(), window.end(), w + filter * std::ssize(window), start));
        }
      }
    }
  }

 private:
  /// The input, the weights and the bias, in Conv's order.
  std::array<const ValueInfo*, 3> conv_inputs(const InferContext& context) const {
    return {&context.input(0), &context.input(weights_),
            context.has_input(kBias) ? &context.input(kBias) : nullptr};
  }

  ConvShape rule_;
  size_t weights_;
  size_t weights_zero_point_;
};

class ConvInteger final : public IntegerConvolution {
 public:
  explicit ConvInteger(const NodeContext& node) : IntegerConvolution(node, 1, 3) {}

  void infer_types(InferContext& context) const override {
    check_operand_types(context);
    context.set_type(0, DataType::Int32);
  }

  void run(RunContext& context) const override { convolve(context, context.write<int32_t>(0)); }
};

class QLinearConv final : public IntegerConvolution {
 public:
  explicit QLinearConv(const NodeContext& node) : IntegerConvolution(node, 3, 5) {}

  void infer_types(InferContext& context) const override {
    check_operand_types(context);
    for (const size_t scale : {kInputScale, kWeightsScale, kScale})
      context.require_type(scale, {DataType::Float32});
    context.require_type(kZeroPoint, {DataType::UInt8, DataType::Int8});
    context.require_type(kBias, {DataType::Int32});
    context.set_type(0, context.type(kZeroPoint));
  }

  void infer_shapes(InferContext& context) const override {
    IntegerConvolution::infer_shapes(context);
    context.require_scalar(kInputScale, "the input's scale");
    require_one_or_per_filter(context, kWeightsScale, "the weights' scale");
    context.require_scalar(kScale, "the output's scale");
    context.require_scalar(kZeroPoint, "the output's zero point");
  }

  void run(RunContext& context) const override {
    const std::span<int32_t> sums = context.scratch<int32_t>(context.output(0).size());
    convolve(context, sums);
    const auto input_scale = context.read_scalar<float>(kInputScale);
    const std::span<const float> weights_scales = context.read<float>(kWeightsScale);
    const auto scale = context.read_scalar<float>(kScale);
    const auto zero_point = context.read_scalar<double>(kZeroPoint);
    const Quantizer quantizer(context.output(0).type());
    const std::span<double> y = context.write<double>(0);
    const auto [images, filters, pixels] = split_at_axis(context.output(0).shape(), 1);
    for (int64_t plane = 0; plane < images * filters; ++plane) {
      const float multiplier = input_scale * for_filter(weights_scales, plane % filters) / scale;
      for (int64_t i = plane * pixels; i < (plane + 1) * pixels; ++i)
        y[i] = quantizer.shift(static_cast<float>(sums[i]) * multiplier, zero_point);
    }
  }

 private:
  static constexpr size_t kInputScale = 1;
  static constexpr size_t kWeightsScale = 4;
  static constexpr size_t kScale = 6;
  static constexpr size_t kZeroPoint = 7;
};

}  // namespace

void register_quantized_conv(OpRegistry& registry) {
  registry.add<ConvInteger>("ConvInteger", {.since = 10, .inputs = {2, 4}});
  registry.add<QLinearConv>("QLinearConv", {.since = 10, .inputs = {8, 9}});
}

}  // namespace tercel
