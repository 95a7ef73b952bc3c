#include <algorithm>

#include "ops/registry.h"
#include "optimize/lower/layout.h"
#include "optimize/match.h"
#include "optimize/narrow.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

template <size_t kCount>
bool is_one_of(const Node& node, const std::array<std::string_view, kCount>& op_types) {
  return std::any_of(op_types.begin(), op_types.end(),
                     [&](std::string_view op_type) { return is_op(node, op_type); });
}

/// Before opset 7, operators did not broadcast as NumPy does.
bool is_elementwise(const Node& node) {
  return (node.step || node.opset >= 7) && traits_of(node).elementwise;
}

/// An input of lower rank gains leading axes first, as broadcasting would give it.
std::string add_broadcast_to_channels_last(const std::string& name, int64_t rank, Rewriter& rewriter) {
  const int64_t own_rank = name.empty() ? 0 : rewriter.rank(name);
  if (own_rank == 0) return name;
  if (own_rank == rank) return add_to_channels_last(name, rank, rewriter);
  std::vector<int64_t> axes(rank - own_rank);
  for (size_t i = 0; i < axes.size(); ++i) axes[i] = static_cast<int64_t>(i);
  const std::string widened = rewriter.fresh(name);
  rewriter.add(make_node("Unsqueeze", {name, rewriter.add_constant(vector_tensor(axes))}, widened));
  return add_to_channels_last(widened, rank, rewriter);
}

bool sink_through_elementwise(const Node& node, int64_t rank, Rewriter& rewriter) {
  // Transposing the other inputs must not cost more than it saves: so either they are constant, or an input
  // that is channels-last already is as large as the result.
  bool has_full_source = false;
  bool has_others = false;
  for (const std::string& input : node.inputs) {
    if (input.empty()) continue;
    if (rewriter.rank(input) < 0) return false;
    if (channels_last_source(input, rewriter) && rewriter.rank(input) == rank) {
      has_full_source = has_full_source || same_shape(input, node.outputs[0], rewriter);
    } else {
      has_others = has_others || !rewriter.constant(input);
    }
  }
  if (has_others && !has_full_source) return false;
  Node moved = node;
  // Clip's bounds are single values that do not broadcast.
  const size_t broadcast_inputs = is_op(node, "Clip") ? 1 : node.inputs.size();
  for (size_t i = 0; i < broadcast_inputs; ++i)
    moved.inputs[i] = add_broadcast_to_channels_last(node.inputs[i], rank, rewriter);
  add_with_channels_last_outputs(std::move(moved), rank, rewriter);
  return true;
}

/// For Concat, where all inputs are data, and for operators whose first input is.
bool sink_through_axis(const Node& node, int64_t rank, int64_t default_axis, Rewriter& rewriter) {
  Node moved = node;
  const size_t data_inputs = is_op(node, "Concat") ? node.inputs.size() : 1;
  for (size_t i = 0; i < data_inputs; ++i)
    moved.inputs[i] = add_to_channels_last(node.inputs[i], rank, rewriter);
  set_attribute(moved, int_attribute("axis", channels_last_axis(int_of(node, "axis", default_axis), rank)));
  add_with_channels_last_outputs(std::move(moved), rank, rewriter);
  return true;
}

bool sink_through_quantization(const Node& node, const Quantization& quantization, int64_t rank,
                               Rewriter& rewriter) {
  // Blocks have scales in the layout of the data, even where there is only one.
  const size_t laid_out = rewriter.rank(node.inputs[1]) == rank ? node.inputs.size() : 1;
  Node moved = node;
  for (size_t i = 0; i < laid_out; ++i)
    moved.inputs[i] = add_to_channels_last(node.inputs[i], rank, rewriter);
  if (quantization.axis || laid_out > 1)
    set_attribute(moved, int_attribute("axis", channels_last_axis(int_of(node, "axis", 1), rank)));
  add_with_channels_last_outputs(std::move(moved), rank, rewriter);
  return true;
}

/// Only the first output has a layout.
bool sink_through_dynamic_quantization(const Node& node, Rewriter& rewriter) {
  const Node& transpose = *rewriter.producer(node.inputs[0], "Transpose");
  Node moved = node;
  moved.inputs = transpose.inputs;
  const std::string result = moved.outputs[0] = rewriter.fresh(node.outputs[0]);
  rewriter.add_final(std::move(moved));
  rewriter.add(make_node("Transpose", {result}, node.outputs[0], transpose.attributes));
  return true;
}

/// Only floats have a channels-last MaxPool, and they hold each 8-bit integer exactly.
bool pool_bytes_as_floats(const Node& node, Rewriter& rewriter) {
  const DataType type = rewriter.info(node.inputs[0]).type;
  if (node.outputs.size() != 1 || (type != DataType::UInt8 && type != DataType::Int8)) return false;
  Node wide = node;
  wide.inputs[0] = rewriter.add_cast(node.inputs[0], DataType::Float32);
  const std::string result = wide.outputs[0] = rewriter.fresh(node.outputs[0]);
  rewriter.add(std::move(wide));
  return rewriter.forward(rewriter.add_cast(result, type));
}

bool sink_through_reduction(const Node& node, int64_t rank, Rewriter& rewriter) {
  std::optional<std::vector<int64_t>> axes = reduced_axes(node, rewriter);
  if (!axes) return false;
  // Without the reduced axes the order is ONNX's again, provided that the channels or all of the image go.
  const bool keeps_axes = int_of(node, "keepdims", 1) != 0;
  const auto spatial = std::count_if(axes->begin(), axes->end(), [](int64_t axis) { return axis >= 2; });
  const bool repeats_axis = std::adjacent_find(axes->begin(), axes->end()) != axes->end();
  if (repeats_axis || (!keeps_axes && spatial != rank - 2 && std::count(axes->begin(), axes->end(), 1) == 0))
    return false;

  for (int64_t& axis : *axes) axis = channels_last_axis(axis, rank);
  Node moved = make_node(
      node.op_type,
      {add_to_channels_last(node.inputs[0], rank, rewriter), rewriter.add_constant(vector_tensor(*axes))},
      node.outputs[0], {int_attribute("keepdims", keeps_axes ? 1 : 0)});
  if (keeps_axes) {
    add_with_channels_last_outputs(std::move(moved), rank, rewriter);
  } else {
    rewriter.add(std::move(moved));
  }
  return true;
}

/// Pad, Slice and Resize may list the axes that their other inputs speak of, so only that list changes.
bool sink_through_listed_axes(const Node& node, int64_t rank, Rewriter& rewriter) {
  constexpr size_t kAxesInput = 3;
  const bool is_resize = is_op(node, "Resize");
  std::vector<int64_t> axes = ints_of(node, "axes");
  if (!is_resize && !input_name(node, kAxesInput).empty()) {
    const Tensor* listed = rewriter.constant(node.inputs[kAxesInput]);
    if (!listed) return false;
    axes = to_vector<int64_t>(*listed);
  } else if (is_op(node, "Slice")) {
    return false;
  } else if (axes.empty()) {
    for (int64_t axis = 0; axis < rank; ++axis) axes.push_back(axis);
  }
  for (int64_t& axis : axes) axis = channels_last_axis(axis, rank);

  Node moved = make_node(node.op_type, node.inputs, node.outputs[0], node.attributes);
  moved.inputs[0] = add_to_channels_last(node.inputs[0], rank, rewriter);
  if (is_resize) {
    set_attribute(moved, ints_attribute("axes", axes));
  } else {
    // A Slice's axes have the type of its starts.
    const Tensor listed = vector_tensor(axes).cast(rewriter.info(node.inputs[1]).type);
    moved.inputs.resize(std::max(moved.inputs.size(), kAxesInput + 1));
    moved.inputs[kAxesInput] = rewriter.add_constant(listed);
  }
  add_with_channels_last_outputs(std::move(moved), rank, rewriter);
  return true;
}

}  // namespace

bool sink_transpose(const Node& node, Rewriter& rewriter) {
  const auto has_source = [&](const std::string& input) {
    return channels_last_source(input, rewriter) != nullptr;
  };
  const auto source = std::find_if(node.inputs.begin(), node.inputs.end(), has_source);
  if (source == node.inputs.end()) return false;
  const int64_t rank = rewriter.rank(*source);
  if (is_elementwise(node)) {
    const bool is_data = !is_op(node, "Clip") || source == node.inputs.begin();
    return is_data && rewriter.rank(node.outputs[0]) == rank &&
           sink_through_elementwise(node, rank, rewriter);
  }
  if (is_op(node, "Concat")) return sink_through_axis(node, rank, 1, rewriter);
  if (source != node.inputs.begin()) return false;
  if (const std::optional<Quantization> quantization = quantization_of(&node, rewriter))
    return sink_through_quantization(node, *quantization, rank, rewriter);
  if (is_op(node, "DynamicQuantizeLinear")) return sink_through_dynamic_quantization(node, rewriter);
  if (is_op(node, "MaxPool")) return pool_bytes_as_floats(node, rewriter);
  if (is_op(node, "Split")) return sink_through_axis(node, rank, 0, rewriter);
  if (node.opset >= 11 && is_one_of(node, std::to_array<std::string_view>({"Pad", "Resize", "Slice"})))
    return sink_through_listed_axes(node, rank, rewriter);
  constexpr auto kReductions =
      std::to_array<std::string_view>({"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin"});
  return is_one_of(node, kReductions) && sink_through_reduction(node, rank, rewriter);
}

}  // namespace tercel
