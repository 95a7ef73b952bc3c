#include <algorithm>

#include "import/keras/layers/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

bool has_mask(const KerasValue& x) { return x.mask != nullptr; }

/// Keras 2 keeps the steps that all masks keep, and Keras from 3.5 those that any does, counting an input
/// without one as all kept. The releases between differ, but record the mask with each call that takes it.
std::shared_ptr<const KerasMask> merged_mask(LayerCall& call, bool keeps_steps) {
  const KerasValues& inputs = call.inputs();
  const bool has_new_rule = call.version_at_least(3, 5);
  if (has_new_rule && keeps_steps && !std::all_of(inputs.begin(), inputs.end(), has_mask)) return nullptr;
  if (call.version_at_least(3) && !has_new_rule) return nullptr;
  KerasValue steps;
  for (const KerasValue& x : inputs) {
    if (!x.mask) continue;
    if (!x.mask->lost_in.empty()) return x.mask;
    const KerasValue& own = x.mask->steps;
    if (!keeps_steps || own.rank() != inputs.front().rank() - 1) return lost_mask(call.layer);
    const bool is_new = !steps.name.empty() && steps.name != own.name;
    steps = is_new ? call.graph.combine(call.version_at_least(3) ? "Or" : "And", {steps, own}) : own;
  }
  return with_mask({}, steps).mask;
}

/// Unlike NumPy, the merge layers give a tensor of lower rank its new axes after the batch.
KerasValues merge_operands(LayerCall& call) {
  int64_t rank = 0;
  for (const KerasValue& x : call.inputs()) rank = std::max(rank, x.rank());
  KerasValues operands;
  for (const KerasValue& x : call.inputs())
    operands.push_back(
        call.graph.unsqueeze(call.graph.cast(x, call.types.working), axis_range(1, 1 + rank - x.rank())));
  return operands;
}

/// `x` as [batch, the other axes in one, `axis`], and those other axes.
std::pair<KerasValue, Dims> as_rows(KerasGraph& graph, const KerasValue& x, int64_t axis) {
  Ints axes = axis_range(0, x.rank());
  std::rotate(axes.begin() + axis, axes.begin() + axis + 1, axes.end());
  const KerasValue moved = permuted(x, axes);
  const Dims others(moved.shape.begin() + 1, moved.shape.end() - 1);
  return {graph.reshape(moved, {x.shape[0], product(others), x.shape[axis]}), others};
}

}  // namespace

void require_float_operand(const KerasValues& operands) {
  const auto is_float_tensor = [](const KerasValue& x) { return !x.number && is_float(x.type); };
  if (std::none_of(operands.begin(), operands.end(), is_float_tensor)) {
    unsupported("arithmetic on integers is not supported; give the model float32 inputs");
  }
}

KerasValues convert_merge(LayerCall& call) {
  const std::string& kind = call.layer.class_name;
  const KerasValues& inputs = call.inputs();
  require(kind == "Subtract" ? inputs.size() == 2 : !inputs.empty(), "it cannot merge {} inputs",
          inputs.size());
  require_float_operand(inputs);
  const bool is_sum = kind == "Add" || kind == "Average";
  if (!is_sum && kind != "Subtract" && call.version_at_least(3) &&
      std::any_of(inputs.begin(), inputs.end(), has_mask)) {
    unsupported("a mask reaches it, which releases of Keras 3 treat differently; apply the mask after it");
  }
  const KerasValues operands = merge_operands(call);
  // ONNX's names are the first three letters of the others.
  const std::string op_type = is_sum ? "Add" : kind.substr(0, 3);
  KerasValue y = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) y = call.graph.combine(op_type, {y, operands[i]});
  if (kind == "Average")
    y = call.graph.node("Div", {y, call.graph.scalar("count", static_cast<double>(operands.size()))});
  y.mask = merged_mask(call, true);
  return {y};
}

KerasValues convert_concatenate(LayerCall& call) {
  KerasValues parts = call.inputs();
  require(!parts.empty(), "it has no inputs");
  const DataType type = common_type(parts);
  for (KerasValue& x : parts) x = call.graph.cast(x, type);
  const int64_t axis = resolve_axis(call.config.get_int("axis", -1), parts.front().rank());
  KerasValue y = call.graph.concat(parts, axis);
  y.mask = merged_mask(call, axis == y.rank() - 1);
  return {y};
}

KerasValues convert_dot(LayerCall& call) {
  KerasGraph& graph = call.graph;
  Ints axes = call.config.get_ints("axes");
  if (axes.size() == 1) axes.push_back(axes.front());
  require(call.inputs().size() == 2 && axes.size() == 2, "it takes 2 inputs, and an axis for each");
  require_float_operand(call.inputs());
  KerasValues matrices;
  Dims shape;
  for (size_t i = 0; i < 2; ++i) {
    KerasValue x = graph.cast(call.inputs()[i], call.types.working);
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
