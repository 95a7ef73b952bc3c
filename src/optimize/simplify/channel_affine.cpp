#include <algorithm>
#include <cmath>

#include "optimize/match.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// A node with constant weights whose output has its channels on axis 1, and its bias as input 2.
struct WeightedLayer {
  Node node;
  /// The axis of the weights that runs over the output's channels.
  int64_t weights_axis = 0;
  std::vector<float> bias;
};

/// True for stored weights that are widened for a product of floats. A product in QDQ form must keep that
/// form.
bool has_narrow_weights(const Node& product, const Rewriter& rewriter) {
  const Node* source = rewriter.producer(product.inputs[1]);
  if (source && is_binary(*source, "Mul") && rewriter.constant(source->inputs[1]))
    source = rewriter.producer(source->inputs[0]);
  return source && (is_op(*source, "Cast") || is_op(*source, "DequantizeLinear")) &&
         rewriter.constant(source->inputs[0]) && !rewriter.producer(product.inputs[0], "DequantizeLinear");
}

std::optional<WeightedLayer> weighted_layer(const std::string& name, const Rewriter& rewriter) {
  const Node* node = nullptr;
  for (const std::string_view op_type : {"Conv", "ConvTranspose", "Gemm", "MatMul"}) {
    if (!node) node = rewriter.sole_producer(name, op_type);
  }
  if (!node || (!rewriter.constant(node->inputs[1]) && !has_narrow_weights(*node, rewriter)))
    return std::nullopt;
  const Shape shape = static_shape(rewriter.info(node->inputs[1])).value_or(Shape{0});
  if (element_count(shape) == 0) return std::nullopt;

  WeightedLayer layer{.node = *node};
  if (is_op(*node, "MatMul")) {
    if (rewriter.rank(node->inputs[0]) != 2 || std::ssize(shape) != 2) return std::nullopt;
    layer.node.op_type = "Gemm";
    layer.node.opset = std::max<int64_t>(node->opset, 11);
  }
  if (is_op(layer.node, "Gemm")) {
    if (float_of(*node, "beta", 1) != 1) return std::nullopt;
    layer.weights_axis = int_of(*node, "transB", 0) != 0 ? 0 : 1;
  } else if (is_op(*node, "ConvTranspose")) {
    if (int_of(*node, "group", 1) != 1) return std::nullopt;
    layer.weights_axis = 1;
  }
  if (std::ssize(shape) < 2 || rewriter.rank(name) != std::ssize(shape)) return std::nullopt;

  const int64_t channels = shape[layer.weights_axis];
  if (input_name(*node, 2).empty()) {
    layer.bias.resize(channels);
  } else if (auto bias = per_channel(node->inputs[2], 2, 1, channels, rewriter)) {
    layer.bias = std::move(*bias);
  } else {
    return std::nullopt;
  }
  return layer;
}

Tensor scale_channels(const Tensor& weights, int64_t axis, std::span<const float> factors) {
  Tensor scaled = weights.clone();
  const AxisSplit split = split_at_axis(weights.shape(), axis);
  float* run = scaled.mutable_values<float>().data();
  for (int64_t i = 0; i < split.outer * split.length; ++i, run += split.inner) {
    const float factor = factors[i % split.length];
    for (int64_t j = 0; j < split.inner; ++j) run[j] *= factor;
  }
  return scaled;
}

/// Narrow weights stay as they are stored, and get a Mul.
std::string add_scaled_weights(const std::string& name, int64_t axis, const std::vector<float>& factors,
                               Rewriter& rewriter) {
  if (const Tensor* weights = rewriter.constant(name))
    return rewriter.add_constant(scale_channels(*weights, axis, factors));
  Shape shape(rewriter.rank(name), 1);
  shape[axis] = std::ssize(factors);
  const std::string scales = rewriter.add_constant(vector_tensor(factors).reshape(shape));
  const Node* earlier = rewriter.producer(name, "Mul");
  if (!earlier) return rewriter.add_value("Mul", {name, scales});
  return rewriter.add_value("Mul",
                            {earlier->inputs[0], rewriter.add_value("Mul", {earlier->inputs[1], scales})});
}

}  // namespace

bool fold_channel_affine(const Node& node, Rewriter& rewriter) {
  const bool scales = is_binary(node, "Mul");
  if ((!scales && !is_binary(node, "Add")) || !gives_floats(node, rewriter)) return false;
  for (const auto& [data, constant] : either_order(node)) {
    std::optional<WeightedLayer> layer =
        rewriter.constant(constant) ? weighted_layer(data, rewriter) : std::nullopt;
    if (!layer) continue;
    const auto values = per_channel(constant, rewriter.rank(data), 1, std::ssize(layer->bias), rewriter);
    // An infinite factor would make NaN of every zero weight.
    if (!values ||
        !std::all_of(values->begin(), values->end(), [](float value) { return std::isfinite(value); }))
      continue;

    std::vector<std::string>& inputs = layer->node.inputs;
    if (scales) inputs[1] = add_scaled_weights(inputs[1], layer->weights_axis, *values, rewriter);
    for (size_t channel = 0; channel < values->size(); ++channel) {
      float& bias = layer->bias[channel];
      bias = scales ? bias * (*values)[channel] : bias + (*values)[channel];
    }
    inputs.resize(3);
    inputs[2] = rewriter.add_constant(vector_tensor(layer->bias));
    rewriter.add_fused(std::move(layer->node));
    return true;
  }
  return false;
}

}  // namespace tercel
