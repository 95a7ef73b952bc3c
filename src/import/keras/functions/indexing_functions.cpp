// Functions that pick elements by their position.
#include <algorithm>

#include "formats/keras/files/python_json.h"
#include "import/builder/indexing.h"
#include "import/keras/functions/functions.h"
#include "import/keras/walker.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

using Json = nlohmann::json;

/// It has no name if it is None.
GraphValue subscript_number(FunctionCall& call, const Json& given) {
  if (given.is_null()) return {};
  const GraphValue number = call.value(given);
  if (number.rank() != 0 || !is_integer(number.type))
    unsupported("an index must be a whole number, a slice, None or '...'; use take or gather for a list");
  return call.index_vector(given);
}

Subscript read_subscript(FunctionCall& call, const Json& given) {
  using enum Subscript::Kind;
  const Json& kind = json_member(given, "class_name");
  if (given.is_null()) return {NewAxis};
  if (kind == "__ellipsis__") return {Ellipsis};
  const Json& range = kind == "__slice__" ? json_member(given, "config") : given;
  if (!range.contains("start")) return {Index, subscript_number(call, given)};
  if (json_member(range, "step").is_structured()) unsupported("a slice's step is a tensor; make it a number");
  Json step = Json::object();
  step["step"] = json_member(range, "step");
  return {Range, subscript_number(call, range["start"]), subscript_number(call, json_member(range, "stop")),
          KerasConfig(std::move(step)).get_int("step", 1)};
}

GraphValue get_item_function(FunctionCall& call) {
  const GraphValue x = call.input();
  const Json& key = call.optional_argument(1, {"key", "slice_spec"});
  call.layer_call.walker.count_calls(key.size());
  std::vector<Subscript> subscripts;
  if (key.is_array()) {
    for (const Json& item : key) subscripts.push_back(read_subscript(call, item));
  } else {
    subscripts.push_back(read_subscript(call, key));
  }
  return subscripted(call.graph, x, subscripts);
}

/// A size of -1 takes all that is left.
GraphValue slice_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  const GraphValue starts = call.index_vector(call.argument(1, {"start_indices", "begin"}));
  const GraphValue sizes = call.index_vector(call.argument(2, {"shape", "size"}));
  require(starts.dim(0).is(x.rank()) && sizes.dim(0).is(x.rank()),
          "it needs a start and a size for each axis");
  std::vector<Subscript> ranges;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const GraphValue start = graph.slice(starts, {0}, {axis}, {axis + 1});
    const GraphValue size = graph.slice(sizes, {0}, {axis}, {axis + 1});
    const GraphValue is_rest = graph.node("Less", {size, graph.ints("zero", {0})});
    ranges.push_back({.begin = start,
                      .end = graph.node("Where", {is_rest, graph.ints("last", {INT64_MAX}),
                                                  graph.node("Add", {start, size})})});
    // Bounds that are left out keep an open size what it is.
    const auto is_known_as = [&](const GraphValue& bound, int64_t number) {
      const std::optional<Tensor> known = graph.contents_of(bound);
      return known && to_vector<int64_t>(*known).front() == number;
    };
    if (is_known_as(start, 0) && is_known_as(size, -1)) ranges.back() = {};
  }
  return subscripted(graph, x, ranges);
}

GraphValue take_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.is_keras3 && !call.has({"axis"}) ? call.flattened(call.input()) : call.input();
  if (call.integer({"batch_dims"}, 0) != 0) unsupported("batch_dims is not supported; leave it out");
  const GraphValue indices = graph.plain(call.value(call.argument(1, {"indices"}), DataType::Int64));
  return graph.node("Gather", {graph.plain(x), indices}, {int_attribute("axis", call.integer({"axis"}, 0))});
}

/// Not ONNX's OneHot, in which a negative index counts from the end.
GraphValue one_hot_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue indices = graph.cast(call.input(), DataType::Int64);
  const int64_t depth = call.integer({"num_classes", "depth"});
  require(depth > 0 && depth <= INT32_MAX, "it cannot have {} classes", depth);
  const int64_t axis = resolve_axis(call.integer({"axis"}, -1), indices.rank() + 1);
  const auto number = [&](int64_t value) { return graph.constant("bound", scalar_tensor(value)); };
  const GraphValue classes = graph.unsqueeze(graph.node("Range", {number(0), number(depth), number(1)}),
                                             axis_range(1, 1 + indices.rank() - axis));
  const GraphValue is_hot = graph.combine("Equal", {graph.unsqueeze(indices, {axis}), classes});
  const Json& on = call.setting({"on_value"});
  const Json& off = call.setting({"off_value"});
  if (on.is_null() && off.is_null()) return graph.cast(is_hot, call.type({"dtype"}, DataType::Float32));
  const DataType type = call.type({"dtype"}, call.common_type_of({&on, &off}));
  const auto level = [&](const Json& given, int fallback) {
    return call.widened(call.value(given.is_null() ? Json(fallback) : given, type));
  };
  return graph.cast(graph.combine("Where", {is_hot, level(on, 1), level(off, 0)}), type);
}

/// Where each part begins, and where the last one ends.
Ints split_bounds(FunctionCall& call, int64_t length) {
  const FunctionCall::Names names{"indices_or_sections", "num_or_size_splits"};
  Ints bounds{0};
  if (call.setting(names).is_number()) {
    const int64_t parts = call.integer(names);
    require(parts > 0 && length % parts == 0, "a length of {} does not divide into {} parts", length, parts);
    call.layer_call.walker.count_calls(parts);
    for (int64_t i = 1; i <= parts; ++i) bounds.push_back(length / parts * i);
    return bounds;
  }
  const Ints given = call.integers(names);
  call.layer_call.walker.count_calls(given.size());
  if (call.is_keras3) {
    bounds.insert(bounds.end(), given.begin(), given.end());
    bounds.push_back(length);
  } else {
    // One size may be -1, for what the others leave.
    int64_t rest = length;
    for (const int64_t size : given) rest -= std::clamp<int64_t>(size, 0, rest);
    for (const int64_t size : given) bounds.push_back(checked_add(bounds.back(), size == -1 ? rest : size));
  }
  require(std::ranges::is_sorted(bounds) && bounds.back() == length,
          "its parts do not make up a length of {}", length);
  return bounds;
}

GraphValues split_function(FunctionCall& call) {
  const GraphValue x = call.input();
  const int64_t axis = call.integer({"axis"}, 0);
  call.setting({"num"});
  const Ints bounds = split_bounds(call, x.size(axis));
  GraphValues parts;
  for (size_t i = 1; i < bounds.size(); ++i)
    parts.push_back(call.graph.slice(x, {axis}, {bounds[i - 1]}, {bounds[i]}));
  require(!parts.empty(), "it has no parts");
  return parts;
}

GraphValues unstack_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = graph.plain(call.input());
  const int64_t axis = call.integer({"axis"}, 0);
  const int64_t count = call.has({"num"}) ? call.integer({"num"}) : x.size(axis);
  require(count > 0 && !conflict(count, x.dim(axis)), "it cannot take {} parts from {}", count,
          list_text(x.shape));
  call.layer_call.walker.count_calls(count);
  GraphValues parts;
  for (int64_t i = 0; i < count; ++i)
    parts.push_back(
        graph.node("Gather", {x, graph.constant("index", scalar_tensor(i))}, {int_attribute("axis", axis)}));
  return parts;
}

GraphValue flip_function(FunctionCall& call) {
  GraphValue x = call.input();
  const Ints axes = call.has({"axis"}) ? call.integers({"axis"}) : axis_range(0, x.rank());
  if (axes.empty()) return x;
  const size_t count = axes.size();
  const GraphValue y = call.graph.slice(x, axes, Ints(count, -1), Ints(count, INT64_MIN), Ints(count, -1));
  return y.shape == x.shape ? y : call.graph.assume_shape(call.graph.plain(y), x.shape);
}

GraphValue roll_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  GraphValue x = call.input();
  if (!call.has({"axis"})) unsupported("axis=None is not supported; name an axis");
  const Ints axes = call.integers({"axis"});
  Ints shifts = call.integers({"shift"});
  if (shifts.size() == 1) shifts.resize(axes.size(), shifts.front());
  require(shifts.size() == axes.size(), "it needs a shift for each axis");
  call.layer_call.walker.count_calls(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t length = x.size(axes[i]);
    const int64_t cut = length == 0 ? 0 : -shifts[i] % length;
    if (cut == 0) continue;
    x = graph.concat({graph.slice(x, {axes[i]}, {cut}, {length}), graph.slice(x, {axes[i]}, {0}, {cut})},
                     axes[i]);
  }
  return x;
}

}  // namespace

void add_indexing_functions(FunctionTable& table) {
  table.add(get_item_function, {"GetItem", "__operators__.getitem"});
  table.add(slice_function, {"Slice", "slice"});
  table.add(take_function, {"Take", "compat.v1.gather", "gather"});
  table.add(one_hot_function, {"OneHot", "one_hot"});
  table.add(split_function, {"Split", "split"});
  table.add(unstack_function, {"Unstack", "unstack"});
  table.add(flip_function, {"Flip", "reverse"});
  table.add(roll_function, {"Roll", "roll"});
}

}  // namespace tercel
