// Softmax and the normalisations.

#include <cmath>

#include "codegen/emitters/elementwise.h"
#include "codegen/loops.h"

namespace tercel {
namespace {

void emit_softmax(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  require_float32_inputs(node);
  // Before opset 13, all axes from `axis` on count as one.
  const bool flattens = node.opset() < 13;
  AxisSplit split =
      split_at_axis(node.sizes(0), resolve_axis(node.get_int("axis", flattens ? 1 : -1), node.rank(0)));
  if (flattens) split = {split.outer, split.length * split.inner, 1};
  layer.allow_in_place(0);
  layer.note_sum(split.length);
  layer.call(node.node().op_type == "Softmax" ? "softmax" : "log_softmax",
             {layer.input(0), layer.output(), split.outer, split.length, split.inner});
}

void emit_lp_normalization(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  require_float32_inputs(node);
  const AxisSplit split = split_at_axis(node.sizes(0), resolve_axis(node.get_int("axis", -1), node.rank(0)));
  layer.allow_in_place(0);
  layer.note_sum(split.length);
  layer.call("lp_normalize",
             {layer.input(0), layer.output(), split.outer, split.length, split.inner, node.get_int("p", 2)});
}

/// Fills the output with the input's `rows`, each normalised, for the scale and the bias to follow.
void emit_normalized_rows(LayerBuilder& layer, int64_t rows, bool centers) {
  const NodeContext& node = layer.node();
  require_float32_inputs(node, {0, 1, 2});
  layer.allow_in_place(0);
  const int64_t length = element_count(node.sizes(0)) / rows;
  layer.note_sum(length);
  layer.call("normalize", {layer.input(0), layer.output(), rows, length, node.get_float("epsilon", 1e-5F),
                           int64_t{centers ? 1 : 0}});
}

void emit_layer_normalization(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  if (layer.needs_output(1) || layer.needs_output(2)) {
    unsupported("the outputs 'Mean' and 'InvStdDev' do not compile to C");
  }
  const COperand y{layer.output(), node.sizes(0)};
  const int64_t axis = resolve_axis(node.get_int("axis", -1), node.rank(0));
  emit_normalized_rows(layer, split_at_axis(y.shape, axis).outer,
                       node.node().op_type == "LayerNormalization");
  emit_broadcast(layer, "multiply", y, {layer.input(1), node.sizes(1)}, y);
  if (node.has_input(2)) emit_broadcast(layer, "add", y, {layer.input(2), node.sizes(2)}, y);
}

void emit_group_normalization(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const Shape shape = node.sizes(0);
  const int64_t groups = node.node().op_type == "GroupNormalization" ? node.get_int("num_groups") : shape[1];
  emit_normalized_rows(layer, shape[0] * groups, true);
  // Before opset 21, there is a scale for each group and not for each channel.
  const int64_t scales = node.sizes(1).front();
  const int64_t inner = element_count(IntSpan(shape).subspan(1)) / scales;
  const COperand y{layer.output(), {shape[0], scales, inner}};
  const CPointer scale = layer.input(1);
  const CPointer shift = layer.input(2);
  if (scale.is_constant() && shift.is_constant()) {
    return layer.call("scale_shift", {y.data, scale.read_in_flash(), shift.read_in_flash(), y.data, shape[0],
                                      scales, inner});
  }
  emit_broadcast(layer, "multiply", y, {scale, {scales, 1}}, y);
  emit_broadcast(layer, "add", y, {shift, {scales, 1}}, y);
}

/// Most have become a Mul and an Add. What is left has a mean so large that it must be taken away first.
void emit_batch_normalization(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  require_float32_inputs(node);
  if (node.output_count() > 1 || node.get_flag("training_mode") ||
      (node.opset() < 7 && !node.get_flag("is_test")))
    unsupported("only a BatchNormalization for inference compiles to C");
  const auto numbers = [&](size_t input) {
    if (!node.constant(input))
      unsupported("to compile to C, its scale, bias and statistics must be constant");
    return to_vector<double>(*node.constant(input));
  };
  const auto stored = [&](std::string role, const std::vector<double>& values) {
    return layer.constant(std::move(role), vector_tensor(values).cast(DataType::Float32)).read_in_flash();
  };
  std::vector<double> factors = numbers(1);
  const std::vector<double> variances = numbers(4);
  for (size_t i = 0; i < factors.size(); ++i)
    factors[i] /= std::sqrt(variances[i] + node.get_float("epsilon", 1e-5F));
  const Shape shape = node.sizes(0);
  const int64_t channels = std::ssize(factors);
  const int64_t inner = element_count(shape) / shape[0] / channels;
  const COperand y{layer.output(), {shape[0], channels, inner}};
  layer.allow_in_place(0);
  emit_broadcast(layer, "subtract", {layer.input(0), y.shape}, {stored("means", numbers(3)), {channels, 1}},
                 y);
  layer.call("scale_shift", {y.data, stored("factors", factors), stored("biases", numbers(2)), y.data,
                             shape[0], channels, inner});
}

}  // namespace

void add_normalization_emitters(EmitterTable& table) {
  table.add({"Softmax", "LogSoftmax"}, emit_softmax);
  table.add({"BatchNormalization"}, emit_batch_normalization);
  table.add({"LpNormalization"}, emit_lp_normalization);
  table.add({"LayerNormalization", "RMSNormalization"}, emit_layer_normalization);
  table.add({"GroupNormalization", "InstanceNormalization"}, emit_group_normalization);
}

}  // namespace tercel
