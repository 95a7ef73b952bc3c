// Functions that rearrange, join, pad or repeat a tensor.
#include <algorithm>

#include "import/keras/functions/functions.h"
#include "import/keras/layers/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Size by size, so that it needs no Transpose and the fixed ones are known.
GraphValue logical_shape(GraphBuilder& graph, const GraphValue& x) {
  GraphValues sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) sizes.push_back(graph.size_of(x, axis));
  return sizes.empty() ? graph.ints("shape", {}) : graph.concat(sizes, 0);
}

GraphValue shape_function(FunctionCall& call) {
  return call.graph.cast(logical_shape(call.graph, call.input()), call.type({"out_type"}, DataType::Int32));
}

GraphValue reshape_function(FunctionCall& call) {
  const GraphValues inputs{call.graph.plain(call.input()),
                           call.index_vector(call.argument(1, {"newshape", "shape"}))};
  // Unlike ONNX's, a size of 0 is not that of the input.
  const std::optional<Tensor> known = call.graph.contents_of(inputs[1]);
  if (known && std::ranges::count(to_vector<int64_t>(*known), 0) == 0)
    return call.graph.node("Reshape", inputs);
  return call.graph.node("Reshape", inputs, {int_attribute("allowzero", 1)});
}

GraphValue ravel_function(FunctionCall& call) { return call.flattened(call.input()); }

Ints resolved_axes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = resolve_axis(axis, rank);
  return axes;
}

GraphValue transpose_function(FunctionCall& call) {
  const GraphValue x = call.input();
  if (call.has({"axes", "perm"}))
    return permuted(x, resolved_axes(call.integers({"axes", "perm"}), x.rank()));
  Ints axes = axis_range(0, x.rank());
  std::ranges::reverse(axes);
  return permuted(x, axes);
}

GraphValue swapaxes_function(FunctionCall& call) {
  const GraphValue x = call.input();
  const Ints pair = resolved_axes({call.integer({"axis1"}), call.integer({"axis2"})}, x.rank());
  Ints axes = axis_range(0, x.rank());
  std::swap(axes[pair[0]], axes[pair[1]]);
  return permuted(x, axes);
}

GraphValue moveaxis_function(FunctionCall& call) {
  const GraphValue x = call.input();
  const Ints from = resolved_axes(call.integers({"source"}), x.rank());
  const Ints to = resolved_axes(call.integers({"destination"}), x.rank());
  require(from.size() == to.size(), "it needs a destination for each source");
  Ints axes(x.rank(), -1);
  for (size_t i = 0; i < from.size(); ++i) axes[to[i]] = from[i];
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto gap = std::ranges::find(axes, -1);
    if (gap != axes.end() && std::ranges::count(from, axis) == 0) *gap = axis;
  }
  return permuted(x, axes);
}

GraphValue expand_dims_function(FunctionCall& call) {
  return call.graph.unsqueeze(call.input(), call.integers({"axis"}));
}

GraphValue squeeze_function(FunctionCall& call) {
  const GraphValue x = call.input();
  const Ints axes = call.integers({"axis"});
  if (axes.empty() && !known_sizes(x.shape))
    unsupported("without an axis, the rank of its result depends on the size of the batch; name the axis");
  return call.graph.node("Squeeze",
                         {call.graph.plain(x), axes.empty() ? GraphValue() : call.graph.ints("axes", axes)});
}

GraphValue concatenate_function(FunctionCall& call) {
  if (!call.has({"axis"})) unsupported("axis=None is not supported; name an axis");
  return call.graph.concat(call.input_list(), call.integer({"axis"}));
}

GraphValue stack_function(FunctionCall& call) {
  GraphValues parts = call.input_list();
  const int64_t axis = call.integer({"axis"}, 0);
  for (GraphValue& x : parts) x = call.graph.unsqueeze(x, {axis});
  return call.graph.concat(parts, axis);
}

/// ONNX has no such mode. `widths` has a pair for each axis.
GraphValue padded_symmetrically(GraphBuilder& graph, GraphValue x, const Ints& widths) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = widths[2 * axis];
    const int64_t after = widths[2 * axis + 1];
    require(!x.dim(axis).known() || std::max(before, after) <= x.size(axis), "it mirrors more than there is");
    GraphValues parts{x};
    if (before > 0) parts.insert(parts.begin(), graph.slice(x, {axis}, {before - 1}, {INT64_MIN}, {-1}));
    if (after > 0) parts.push_back(graph.slice(x, {axis}, {-1}, {-1 - after}, {-1}));
    if (parts.size() > 1) x = graph.concat(parts, axis);
  }
  return x;
}

GraphValue pad_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  Ints widths = call.integers({"pad_width", "paddings"});
  if (widths.size() == 1) widths.push_back(widths.front());
  if (widths.size() == 2) {
    for (int64_t i = 2; i < 2 * x.rank(); ++i) widths.push_back(widths[i % 2]);
  }
  const auto is_width = [](int64_t width) { return width >= 0 && width <= INT32_MAX; };
  require(std::ssize(widths) == 2 * x.rank() && std::ranges::all_of(widths, is_width),
          "it needs two widths of 0 or more for each of {} axes", x.rank());
  std::string mode = call.text({"mode"}, "constant");
  for (char& letter : mode) letter = static_cast<char>(letter | ('a' - 'A'));
  const nlohmann::json& filling = call.optional_argument(1, {"constant_values"});
  if (mode == "symmetric") return padded_symmetrically(graph, x, widths);
  if (mode != "constant" && mode != "reflect")
    unsupported("its mode is not supported; use 'constant', 'reflect' or 'symmetric'");
  Ints pads(widths.size());
  for (int64_t i = 0; i < x.rank(); ++i) {
    pads[i] = widths[2 * x.order[i]];
    pads[x.rank() + i] = widths[2 * x.order[i] + 1];
  }
  GraphValues inputs{call.widened(x), graph.ints("pads", pads)};
  if (!filling.is_null() && mode == "constant") inputs.push_back(call.widened(call.value(filling, x.type)));
  return graph.cast(graph.node("Pad", inputs, {string_attribute("mode", mode)}), x.type);
}

GraphValue tile_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  GraphValue repeats = call.index_vector(call.argument(1, {"repeats", "multiples"}));
  const int64_t missing = x.rank() - repeats.size(0);
  require(missing > -64, "it has too many axes");
  if (missing > 0) repeats = graph.concat({graph.ints("ones", Ints(missing, 1)), repeats}, 0);
  return graph.node("Tile", {graph.plain(graph.unsqueeze(x, axis_range(0, -missing))), repeats});
}

GraphValue repeat_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.has({"axis"}) ? call.input() : call.flattened(call.input());
  const int64_t axis = resolve_axis(call.integer({"axis"}, 0), x.rank());
  const Ints counts = call.integers({"repeats"});
  if (counts.size() != 1) unsupported("a count for each element is not supported; use take or gather");
  require(counts[0] > 0 && counts[0] <= INT32_MAX, "it cannot repeat {} times", counts[0]);
  Ints repeats(x.rank() + 1, 1);
  repeats[axis + 1] = counts[0];
  Dims shape = x.shape;
  shape[axis] = shape[axis] * counts[0];
  return graph.reshape(graph.node("Tile", {graph.unsqueeze(x, {axis + 1}), graph.ints("repeats", repeats)}),
                       shape, {x});
}

GraphValue broadcast_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = graph.plain(call.input());
  const nlohmann::json& given = call.argument(1, {"shape"});
  if (!call.is_keras3) return graph.node("Expand", {x, call.index_vector(given)});
  // Keras 3 writes None for an open size when it widens a mask.
  Ints shape = call.integers({"shape"});
  std::ranges::replace(shape, -1, 1);
  return graph.node("Expand", {x, graph.ints("shape", shape)});
}

GraphValue filled_like_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  call.setting({"optimize"});
  const Tensor element = scalar_tensor(call.variant == "1").cast(call.type({"dtype"}, x.type));
  return graph.assume_shape(graph.node("Expand", {graph.constant("value", element), logical_shape(graph, x)}),
                            x.shape);
}

}  // namespace

GraphValue with_last_axes_swapped(const GraphValue& x) {
  require(x.rank() >= 2, "it needs 2 axes or more, but is given the shape {}", list_text(x.shape));
  Ints axes = axis_range(0, x.rank());
  std::swap(axes.end()[-1], axes.end()[-2]);
  return permuted(x, axes);
}

void add_shaping_functions(FunctionTable& table) {
  table.add(shape_function, {"compat.v1.shape", "shape"});
  table.add(reshape_function, {"Reshape", "reshape"});
  table.add(ravel_function, {"Ravel"});
  table.add(transpose_function, {"Transpose", "compat.v1.transpose", "transpose"});
  table.add(swapaxes_function, {"Swapaxes"});
  table.add(moveaxis_function, {"Moveaxis"});
  table.add(expand_dims_function, {"ExpandDims", "expand_dims"});
  table.add(squeeze_function, {"Squeeze", "compat.v1.squeeze", "squeeze"});
  table.add(concatenate_function, {"Concatenate", "concat"});
  table.add(stack_function, {"Stack", "stack"});
  table.add(pad_function, {"Pad", "compat.v1.pad", "pad"});
  table.add(tile_function, {"Tile", "tile"});
  table.add(repeat_function, {"Repeat", "repeat"});
  table.add(broadcast_function, {"BroadcastTo", "broadcast_to"});
  table.add(filled_like_function, {"OnesLike", "ones_like"}, "1");
  table.add(filled_like_function, {"ZerosLike", "zeros_like"}, "0");
}

}  // namespace tercel
