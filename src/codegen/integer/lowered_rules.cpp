#include <cmath>

#include "codegen/emitters/products.h"
#include "codegen/integer/integer_rules.h"
#include "optimize/narrow.h"
#include "steps/byte_steps.h"
#include "steps/conv/conv_specs.h"
#include "steps/packed_matmul.h"

namespace tercel {
namespace {

using kernels::IntegerResult;

/// `place(filter, tap, channel)` is where a weight is stored.
template <class Place>
void read_filters(FixedProductSpec& spec, const Tensor& stored, int64_t count, const Place& place) {
  const std::vector<int16_t> weights = to_vector<int16_t>(stored);
  const int offset = stored.type() == DataType::UInt8 ? 128 : 0;
  const int64_t channels = spec.window.channels / spec.groups;
  spec.filters.resize(count);
  for (int64_t i = 0; i < count; ++i) {
    spec.filters[i].zero_point = -offset;
    for (int64_t k = 0; k < spec.depth(); ++k)
      spec.filters[i].weights.push_back(
          static_cast<int8_t>(weights[place(i, k / channels, k % channels)] - offset));
  }
}

FixedProductSpec product_with_weights(const Node& node, const Shape& x, const Tensor& weights) {
  FixedProductSpec spec{{std::string(familiar_type(node))}};
  const Shape& w = weights.shape();
  if (const auto* matrix = spec_of<MatMulSpec>(node)) {
    const int64_t rows = element_count(x) / x.back();
    const int64_t columns = weights.size() / x.back();
    spec.window = {.down = {.input = rows, .output = rows}, .channels = x.back()};
    read_filters(spec, weights, columns, [&](int64_t i, int64_t /*tap*/, int64_t k) {
      return matrix->transposed ? i * x.back() + k : k * columns + i;
    });
    return spec;
  }
  const IntSpan spatial = IntSpan(x).subspan(1, x.size() - 2);
  const IntSpan kernel = IntSpan(w).subspan(2);
  const int64_t taps = element_count(kernel);
  if (const auto* conv = spec_of<ConvSpec>(node)) {
    spec.window = fixed_window(x[0], conv->shape.resolve(spatial, kernel), x.back());
    spec.groups = conv->shape.groups();
    read_filters(spec, weights, w[0],
                 [&](int64_t i, int64_t tap, int64_t k) { return (i * w[1] + k) * taps + tap; });
  } else {
    spec.window =
        fixed_window(x[0], spec_of<ConvTransposeSpec>(node)->shape.resolve(spatial, kernel), x.back(), true);
    read_filters(spec, weights, w[1],
                 [&](int64_t i, int64_t tap, int64_t k) { return (k * w[1] + i + 1) * taps - 1 - tap; });
  }
  return spec;
}

/// Takes each bias of floats into its sum, so that the layer needs no floats. Returns false if one is too
/// large.
bool round_real_biases(FixedProductSpec& spec) {
  const auto in_sums = [](const FixedFilter& filter) {
    return filter.bias + (filter.real_bias == 0 ? 0 : std::round(double{filter.real_bias} / filter.scale));
  };
  const auto room = static_cast<double>(INT32_MAX - spec.depth() * kLargestByteProduct);
  const auto fits = [&](const FixedFilter& filter) { return std::abs(in_sums(filter)) <= room; };
  if (!std::ranges::all_of(spec.filters, fits)) return false;
  for (FixedFilter& filter : spec.filters) filter.bias = static_cast<int32_t>(in_sums(filter));
  return true;
}

void read_scales(FixedProductSpec& spec, const EpilogueSpec& epilogue, const Tensor* real_bias) {
  const IntegerSpec& integers = *epilogue.integers;
  const std::vector<float>& scales = epilogue.weights.scales;
  const std::vector<float> real_biases =
      real_bias ? to_vector<float>(*real_bias) : std::vector<float>(scales.size());
  // TensorFlow Lite Micro multiplies the scales of a dense layer in float32, unless they go by channel.
  const bool in_floats =
      spec.type == "MatMul" && std::ranges::count(scales, scales.front()) == std::ssize(scales);
  for (size_t i = 0; i < spec.filters.size(); ++i) {
    FixedFilter& filter = spec.filters[i];
    filter.zero_point += epilogue.weights.zero_points[i];
    filter.bias = integers.bias[i];
    filter.scale = integers.input.scale * scales[i];
    filter.real_bias = real_biases[i];
    filter.multiplier = Multiplier::of((in_floats ? filter.scale : double{integers.input.scale} * scales[i]) /
                                       integers.output.scale);
  }
  spec.input_zero_point = integers.input.zero_point;
  spec.range = {integers.output.zero_point, integers.output.low, integers.output.high};
  spec.activation = epilogue.activation;
  const bool gives_bytes = integers.result == IntegerResult::Bytes ||
                           (integers.result == IntegerResult::BytesOfFloats && round_real_biases(spec));
  spec.result = gives_bytes                              ? DataType::UInt8
                : integers.result == IntegerResult::Sums ? DataType::Int32
                                                         : DataType::Float32;
}

bool fix_product(const Node& node, const EpilogueSpec& epilogue, const Shape& x, const Shape& y,
                 Rewriter& rewriter) {
  const IntegerSpec& integers = *epilogue.integers;
  const auto is_finite = [](float scale) { return std::isfinite(scale); };
  if (node.inputs.size() > kFusedInputScale || integers.with_residual ||
      !std::ranges::all_of(epilogue.weights.scales, is_finite) || !is_finite(integers.input.scale)) {
    return false;
  }
  FixedProductSpec spec = product_with_weights(node, x, *rewriter.constant(node.inputs[kFusedWeights]));
  if (spec.depth() > kDeepestByteSum) return false;
  read_scales(spec, epilogue, rewriter.constant(input_name(node, kFusedBias)));
  spec.pixels.assign(y.begin(), y.end() - 1);

  std::string last;
  const auto add = [&](auto next, std::vector<std::string> inputs) {
    last = rewriter.fresh(node.outputs[0]);
    rewriter.add(make_step(std::move(next), std::move(inputs), last));
  };
  const bool quantizes_apart = gives_bytes(integers.result) && spec.result == DataType::Float32;
  const kernels::ByteOutput& output = integers.output;
  if (quantizes_apart) {
    const auto real = [&](int32_t byte) {
      return static_cast<float>(byte - output.zero_point) * output.scale;
    };
    spec.activation = {kernels::Activation::Kind::Clamp, real(output.low), real(output.high)};
  }
  add(std::move(spec), {node.inputs[0], input_name(node, kFusedResidual)});
  if (quantizes_apart)
    add(FixedQuantizeSpec{{"QuantizeLinear"}, DataType::UInt8, output.scale, output.zero_point}, {last});
  if (integers.table) add(TableSpec{*integers.table}, {last});
  return rewriter.forward(last);
}

}  // namespace

FixedWindow fixed_window(int64_t images, std::span<const WindowAxis> axes, int64_t channels,
                         bool is_transposed) {
  std::vector<FixedAxis> fixed;
  for (const WindowAxis& axis : axes) {
    const int64_t overlap = (axis.kernel - 1) * axis.dilation - axis.pad_begin;
    fixed.push_back(
        is_transposed
            ? FixedAxis{axis.output, axis.input, axis.kernel, 1, axis.dilation, overlap, axis.stride}
            : FixedAxis{axis.input, axis.output, axis.kernel, axis.stride, axis.dilation, axis.pad_begin});
  }
  const FixedAxis& first = fixed.front();
  if (fixed.size() == 2 && first.input == 1 && first.output == 1 && first.kernel == 1 && first.pad == 0)
    fixed.erase(fixed.begin());
  fixed.resize(2);
  return {images, fixed[0], fixed[1], channels};
}

bool fix_lowered_step(const Node& node, Rewriter& rewriter) {
  if (input_name(node, 0).empty() || node.outputs.size() != 1) return false;
  const ValueInfo& input = rewriter.info(node.inputs[0]);
  const std::optional<Shape> x = static_shape(input);
  const std::optional<Shape> y = static_shape(rewriter.info(node.outputs[0]));
  if (!x || !y || element_count(*x) == 0 || element_count(*y) == 0) return false;
  if (const EpilogueSpec* epilogue = epilogue_of(&node); epilogue && epilogue->integers)
    return fix_product(node, *epilogue, *x, *y, rewriter);
  if (const auto* pool = spec_of<PoolSpec>(node);
      pool && input.type == DataType::UInt8 && pool->pooling == Pooling::Max) {
    const ImageWindow window = pool_windows(*pool, x->front(), IntSpan(*x).subspan(1, x->size() - 2));
    rewriter.add(as_step(
        node,
        FixedPoolSpec{{"MaxPool"},
                      fixed_window(x->front(), std::array{window.vertical, window.horizontal}, x->back()),
                      std::nullopt,
                      *y}));
    return true;
  }
  const std::optional<Quantization> how =
      is_op(node, "QuantizeLinear") ? quantization_of(&node, rewriter) : std::nullopt;
  if (!how || how->axis || !how->is_constant() || input.type != DataType::Float32 || !is_integer(how->type) ||
      (bit_width(how->type) != 8 && bit_width(how->type) != 16)) {
    return false;
  }
  rewriter.add(make_step(FixedQuantizeSpec{{node.op_type}, how->type, how->scales[0], how->zero_points[0]},
                         {node.inputs[0]}, node.outputs[0]));
  return true;
}

}  // namespace tercel
