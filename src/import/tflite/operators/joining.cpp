// Operators that join tensors, part them, and pad or repeat them.
#include <numeric>

#include "import/tflite/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

std::vector<size_t> all_inputs_of(const TfliteCall& call) {
  std::vector<size_t> positions(std::max<size_t>(call.input_count(), 1));
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

void convert_concatenation(TfliteCall& call) {
  const std::vector<size_t> positions = all_inputs_of(call);
  const Ints order = call.common_order(positions);
  const bool has_activation = call.options.integer("activation") != 0;
  GraphValues parts;
  for (const size_t i : positions) {
    require(call.input(i).rank() == std::ssize(order), "its inputs differ in rank");
    parts.push_back(has_activation ? call.real(i, order) : call.stored_like_output(i, order));
  }
  const GraphValue joined = call.graph.concat(parts, call.options.integer("axis"));
  call.set_stored(has_activation ? call.to_stored(call.activated(joined)) : joined);
}

void convert_pack(TfliteCall& call) {
  const int64_t axis = call.options.integer("axis");
  GraphValues parts;
  for (const size_t i : all_inputs_of(call))
    parts.push_back(call.graph.unsqueeze(call.stored_like_output(i), {axis}));
  call.set_stored(call.graph.concat(parts, axis));
}

/// Into as many parts as there are outputs, which are equal if there are no `sizes`.
GraphValues split_tflite(TfliteCall& call, const GraphValue& x, int64_t axis, const GraphValue& sizes = {}) {
  const auto count = static_cast<int64_t>(call.output_count());
  require(count > 0, "it has no output");
  GraphBuilder::Attributes attributes{int_attribute("axis", x.stored_axis(axis))};
  if (sizes.name.empty()) {
    require(!x.dim(axis).known() || x.size(axis) % count == 0, "axis {} of {} has no {} equal parts", axis,
            list_text(x.shape), count);
    attributes.push_back(int_attribute("num_outputs", count));
  }
  return call.graph.node("Split", {x, sizes}, std::move(attributes), count);
}

void set_parts(TfliteCall& call, const GraphValues& parts) {
  for (size_t i = 0; i < parts.size(); ++i) call.set_stored(parts[i], i);
}

void convert_split_v(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.stored(0);
  const int64_t axis = call.constant_int(2, "axis");
  // One size may be -1, for all the rest.
  const GraphValue given = call.sizes(1);
  const GraphValue rest =
      graph.node("Sub", {graph.size_of(x, axis), graph.reduce("ReduceSum", given, {0}, true)});
  const GraphValue is_rest =
      graph.cast(graph.node("Less", {given, graph.ints("zero", {0})}), DataType::Int64);
  GraphValue sizes = graph.node("Add", {given, graph.node("Mul", {is_rest, rest})});
  if (const std::optional<Ints> known = call.known_ints(1); known && std::ranges::count(*known, -1) == 0)
    sizes = given;
  if (const std::optional<Tensor> known = graph.contents_of(sizes)) sizes = graph.constant("sizes", *known);
  set_parts(call, split_tflite(call, x, axis, sizes));
}

void convert_unpack(TfliteCall& call) {
  const int64_t axis = call.options.integer("axis");
  GraphValues parts = split_tflite(call, call.graph.plain(call.stored(0)), axis);
  for (GraphValue& part : parts) part = call.graph.squeeze(part, axis);
  set_parts(call, parts);
}

/// Input 1 has a row for each axis. ONNX wants all the starts and then all the ends, in the stored order.
GraphValue pads_for(const TfliteCall& call, const GraphValue& x) {
  GraphBuilder& graph = call.graph;
  const GraphValue rows = call.sizes(1);
  require(shapes_may_match(rows.shape, Dims{x.rank(), 2}),
          "its paddings have the shape {}, for an input of {}", list_text(rows.shape), list_text(x.shape));
  const GraphValue ordered = graph.node("Gather", {rows, graph.ints("order", x.order)});
  const GraphValue pads = graph.reshape(permuted(ordered, {1, 0}), {2 * x.rank()});
  const std::optional<Tensor> known = graph.contents_of(pads);
  return known ? graph.constant("pads", *known) : pads;
}

void convert_tflite_pad(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.real(0);
  const GraphValue value = call.has_input(2) ? graph.reshape(call.real(2), {}) : GraphValue();
  call.set_real(graph.node("Pad", {x, pads_for(call, x), value}));
}

void convert_mirror_pad(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  GraphValue x = call.real(0);
  const bool repeats_edge = call.options.integer("mode") != 0;
  if (!repeats_edge)
    return call.set_real(graph.node("Pad", {x, pads_for(call, x)}, {string_attribute("mode", "reflect")}));
  const Ints pads = call.constant_ints(1, "paddings");
  require(std::ssize(pads) == 2 * x.rank(), "it has {} paddings, for an input of {}", pads.size(),
          list_text(x.shape));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = pads[2 * axis];
    const int64_t after = pads[2 * axis + 1];
    require(std::min(before, after) >= 0 && (!x.dim(axis).known() || std::max(before, after) <= x.size(axis)),
            "it pads axis {} of {} by {} and {}", axis, list_text(x.shape), before, after);
    GraphValues parts{x};
    if (before > 0) parts.insert(parts.begin(), graph.slice(x, {axis}, {before - 1}, {INT64_MIN}, {-1}));
    if (after > 0) parts.push_back(graph.slice(x, {axis}, {-1}, {-1 - after}, {-1}));
    if (parts.size() > 1) x = graph.concat(parts, axis);
  }
  call.set_real(x);
}

}  // namespace

void add_tflite_joining(TfliteTable& table) {
  table.builtin["CONCATENATION"] = {convert_concatenation};
  table.builtin["PACK"] = {convert_pack};
  table.builtin["SPLIT"] = {[](TfliteCall& call) {
    set_parts(call, split_tflite(call, call.stored(1), call.constant_int(0, "axis")));
  }};
  table.builtin["SPLIT_V"] = {convert_split_v, true};
  table.builtin["UNPACK"] = {convert_unpack, true};
  table.builtin["PAD"] = table.builtin["PADV2"] = {convert_tflite_pad};
  table.builtin["MIRROR_PAD"] = {convert_mirror_pad};
  table.builtin["TILE"] = {
      [](TfliteCall& call) {
        call.set_stored(call.graph.node("Tile", {call.graph.plain(call.stored(0)), call.sizes(1)}));
      },
      true};
}

}  // namespace tercel
