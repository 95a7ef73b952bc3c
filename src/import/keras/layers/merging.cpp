#include <algorithm>

#include "import/keras/layers/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// Keras 2 keeps the steps that all masks keep, and Keras from 3.5 those that any does, counting an input
/// without one as all kept. The releases between differ, but record the mask with each call that takes it.
SharedMask merged_mask(LayerCall& call, bool keeps_steps) {
  const GraphValues& inputs = call.inputs();
  const bool has_new_rule = call.version_at_least(3, 5);
  if (has_new_rule && keeps_steps && !std::all_of(inputs.begin(), inputs.end(), has_mask)) return nullptr;
  if (call.version_at_least(3) && !has_new_rule) return nullptr;
  GraphValue steps;
  for (const GraphValue& x : inputs) {
    SharedMask mask = mask_on(x);
    if (!mask) continue;
    if (!mask->lost_in.empty()) return mask;
    const GraphValue& own = mask->steps;
    if (!keeps_steps || own.rank() != inputs.front().rank() - 1) return lost_mask(call.layer);
    const bool is_new = !steps.name.empty() && steps.name != own.name;
    steps = is_new ? call.graph.combine(call.version_at_least(3) ? "Or" : "And", {steps, own}) : own;
  }
  return mask_from(steps);
}

/// Unlike NumPy, the merge layers give a tensor of lower rank its new axes after the batch.
GraphValues merge_operands(LayerCall& call) {
  int64_t rank = 0;
  for (const GraphValue& x : call.inputs()) rank = std::max(rank, x.rank());
  GraphValues operands;
  for (const GraphValue& x : call.inputs())
    operands.push_back(
        call.graph.unsqueeze(call.graph.cast(x, call.types.working), axis_range(1, 1 + rank - x.rank())));
  return operands;
}

/// `x` as [batch, the other axes in one, `axis`], and those other axes.
std::pair<GraphValue, Dims> as_rows(GraphBuilder& graph, const GraphValue& x, int64_t axis) {
  Ints axes = axis_range(0, x.rank());
  std::rotate(axes.begin() + axis, axes.begin() + axis + 1, axes.end());
  const GraphValue moved = permuted(x, axes);
  const Dims others(moved.shape.begin() + 1, moved.shape.end() - 1);
  return {graph.reshape(moved, {x.shape[0], product(others), x.shape[axis]}), others};
}

}  // namespace

void require_float_operand(const GraphValues& operands) {
  const auto is_float_tensor = [](const GraphValue& x) { return !x.number && is_float(x.type); };
  if (std::none_of(operands.begin(), operands.end(), is_float_tensor)) {
    unsupported("arithmetic on integers is not supported; give the model float32 inputs");
  }
}

GraphValues convert_merge(LayerCall& call) {
  const std::string& kind = call.layer.class_name;
  const GraphValues& inputs = call.inputs();
  require(kind == "Subtract" ? inputs.size() == 2 : !inputs.empty(), "it cannot merge {} inputs",
          inputs.size());
  require_float_operand(inputs);
  const bool is_sum = kind == "Add" || kind == "Average";
  if (!is_sum && kind != "Subtract" && call.version_at_least(3) &&
      std::any_of(inputs.begin(), inputs.end(), has_mask)) {
    unsupported("a mask reaches it, which releases of Keras 3 treat differently; apply the mask after it");
  }
  const GraphValues operands = merge_operands(call);
  // ONNX's names are the first three letters of the others.
  const std::string op_type = is_sum ? "Add" : kind.substr(0, 3);
  GraphValue y = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) y = call.graph.combine(op_type, {y, operands[i]});
  if (kind == "Average")
    y = call.graph.node("Div", {y, call.graph.scalar("count", static_cast<double>(operands.size()))});
  set_mask(y, merged_mask(call, true));
  return {y};
}

GraphValues convert_concatenate(LayerCall& call) {
  GraphValues parts = call.inputs();
  require(!parts.empty(), "it has no inputs");
  const DataType type = common_type(parts);
  for (GraphValue& x : parts) x = call.graph.cast(x, type);
  const int64_t axis = resolve_axis(call.config.get_int("axis", -1), parts.front().rank());
  GraphValue y = call.graph.concat(parts, axis);
  set_mask(y, merged_mask(call, axis == y.rank() - 1));
  return {y};
}

GraphValues convert_dot(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  Ints axes = call.config.get_ints("axes");
  if (axes.size() == 1) axes.push_back(axes.front());
  require(call.inputs().size() == 2 && axes.size() == 2, "it takes 2 inputs, and an axis for each");
  require_float_operand(call.inputs());
  GraphValues matrices;
  Dims shape;
  for (size_t i = 0; i < 2; ++i) {
    GraphValue x = graph.cast(call.inputs()[i], call.types.working);
    const int64_t axis = resolve_axis(axes[i], x.rank());
    require(axis > 0, "its axes cannot be the batch");
    if (call.config.get_bool("normalize", false))
      x = unit_length(graph, x, {axis}, call.version_at_least(3) ? 1e-14 : 1e-12);
    const auto [rows, others] = as_rows(graph, x, axis);
    matrices.push_back(graph.plain(i == 0 ? rows : permuted(rows, {0, 2, 1})));
    if (i == 0) shape.push_back(x.shape[0]);
    shape.insert(shape.end(), others.begin(), others.end());
  }
  if (shape.size() == 1) shape.emplace_back(1);
  return {graph.reshape(graph.node("MatMul", matrices), shape, call.inputs())};
}

}  // namespace tercel
