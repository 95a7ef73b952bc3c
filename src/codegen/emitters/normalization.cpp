// Softmax and the normalisations.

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
  layer.call("scale_shift",
             {layer.output(), layer.input(1), layer.input(2), layer.output(), shape[0], scales, inner});
}

}  // namespace

void add_normalization_emitters(EmitterTable& table) {
  table.add({"Softmax", "LogSoftmax"}, emit_softmax);
  table.add({"LpNormalization"}, emit_lp_normalization);
  table.add({"LayerNormalization", "RMSNormalization"}, emit_layer_normalization);
  table.add({"GroupNormalization", "InstanceNormalization"}, emit_group_normalization);
}

}  // namespace tercel
