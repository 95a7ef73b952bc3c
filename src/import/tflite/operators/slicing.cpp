// Operators that pick elements.
#include "import/builder/indexing.h"
#include "import/tflite/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

void convert_strided_slice(TfliteCall& call) {
  using enum Subscript::Kind;
  constexpr int64_t kMaskBits = 32;
  GraphBuilder& graph = call.graph;
  const Ints steps = call.constant_ints(3, "strides");
  const GraphValue begins = call.sizes(1);
  const GraphValue ends =
      call.options.flag("offset") ? graph.node("Add", {begins, call.sizes(2)}) : call.sizes(2);
  const Dims count{std::ssize(steps)};
  require(std::ssize(steps) <= kMaskBits && begins.shape == count && ends.shape == count,
          "its begins, ends and strides must be lists of one length");
  std::vector<Subscript> subscripts;
  for (int64_t i = 0; i < std::ssize(steps); ++i) {
    const auto has = [&](std::string_view mask) { return (call.options.integer(mask) >> i & 1) != 0; };
    const auto bound = [&](const GraphValue& all, std::string_view mask) {
      return has(mask) ? GraphValue() : graph.slice(all, {0}, {i}, {i + 1});
    };
    Subscript& each = subscripts.emplace_back();
    each.kind = has("ellipsis_mask")      ? Ellipsis
                : has("new_axis_mask")    ? NewAxis
                : has("shrink_axis_mask") ? Index
                                          : Range;
    each.begin = bound(begins, "begin_mask");
    each.end = bound(ends, "end_mask");
    each.step = steps[i];
    if (each.kind == Index && each.begin.name.empty())
      each.begin = graph.ints("index", {steps[i] > 0 ? 0 : -1});
  }
  call.set_stored(subscripted(graph, call.stored(0), subscripts));
}

void convert_tflite_slice(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.stored(0);
  const GraphValue begins = call.sizes(1);
  const GraphValue sizes = call.sizes(2);
  require(begins.shape == Dims{x.rank()} && sizes.shape == begins.shape,
          "it needs a begin and a size for each axis");
  // A size of -1 means all the rest.
  const GraphValue ends =
      graph.node("Where", {graph.node("Less", {sizes, graph.ints("zero", {0})}),
                           graph.ints("last", {INT64_MAX}), graph.node("Add", {begins, sizes})});
  Ints axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) axes.push_back(x.stored_axis(axis));
  const std::optional<Tensor> known = graph.contents_of(ends);
  call.set_stored(graph.node(
      "Slice", {x, begins, known ? graph.constant("ends", *known) : ends, graph.ints("axes", axes)}));
}

void convert_reverse(TfliteCall& call) {
  const Ints axes = call.constant_ints(1, "axes");
  const size_t count = axes.size();
  call.set_stored(
      call.graph.slice(call.stored(0), axes, Ints(count, -1), Ints(count, INT64_MIN), Ints(count, -1)));
}

/// A dynamic-range model may look floats up in a quantised table.
GraphValue table_of(const TfliteCall& call, size_t i) {
  const Ints order = axis_range(0, call.input(i).rank());
  return call.output_tensor().type == DataType::Float32 ? call.real(i, order) : call.stored(i, order);
}

void convert_gather(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = table_of(call, 0);
  const GraphValue indices = call.sizes(1);
  const int64_t axis = resolve_axis(call.options.integer("axis"), x.rank());
  int64_t batch_axes = call.options.integer("batch_dims");
  if (batch_axes < 0) batch_axes += indices.rank();
  if (batch_axes == 0)
    return call.set_stored(graph.node("Gather", {x, indices}, {int_attribute("axis", axis)}));
  require(batch_axes > 0 && batch_axes <= std::min(axis, indices.rank()), "batch_dims is {}, and axis {}",
          batch_axes, axis);
  // GatherND picks along the axis after the batch, so the axes between go behind it, and then back.
  Ints order = axis_range(0, x.rank());
  std::rotate(order.begin() + batch_axes, order.begin() + axis, order.begin() + axis + 1);
  const GraphValue picked =
      graph.node("GatherND", {graph.plain(permuted(x, order)), graph.unsqueeze(indices, {-1})},
                 {int_attribute("batch_dims", batch_axes)});
  order = axis_range(0, picked.rank());
  std::rotate(order.begin() + batch_axes, order.begin() + indices.rank(),
              order.begin() + indices.rank() + axis - batch_axes);
  call.set_stored(permuted(picked, order));
}

/// Each start is moved so that the update fits.
void convert_dynamic_update_slice(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = graph.plain(call.stored(0));
  GraphValue update = graph.plain(call.stored(1));
  const GraphValue starts = call.sizes(2);
  require(update.rank() == x.rank() && starts.shape == Dims{x.rank()}, "its inputs do not match in rank");
  const GraphValue room = graph.node("Sub", {graph.node("Shape", {x}), graph.node("Shape", {update})});
  const GraphValue before = graph.node("Min", {graph.node("Max", {starts, graph.ints("zero", {0})}), room});
  const GraphValue pads = graph.concat({before, graph.node("Sub", {room, before})}, 0);
  const GraphValue ones =
      graph.node("Expand", {graph.constant("one", scalar_tensor(int32_t{1})), graph.node("Shape", {update})});
  const GraphValue is_new = graph.cast(graph.node("Pad", {ones, pads}), DataType::Bool);
  call.set_stored(
      graph.assume_shape(graph.node("Where", {is_new, graph.node("Pad", {update, pads}), x}), x.shape));
}

}  // namespace

void add_tflite_slicing(TfliteTable& table) {
  table.builtin["STRIDED_SLICE"] = {convert_strided_slice, true};
  table.builtin["SLICE"] = {convert_tflite_slice, true};
  table.builtin["REVERSE_V2"] = {convert_reverse, true};
  table.builtin["GATHER"] = {convert_gather, true};
  table.builtin["GATHER_ND"] = {
      [](TfliteCall& call) {
        call.set_stored(call.graph.node("GatherND", {table_of(call, 0), call.sizes(1)}));
      },
      true};
  table.builtin["EMBEDDING_LOOKUP"] = {[](TfliteCall& call) {
    call.set_stored(call.graph.node("Gather", {table_of(call, 1), call.sizes(0)}));
  }};
  table.builtin["DYNAMIC_UPDATE_SLICE"] = {convert_dynamic_update_slice};
}

}  // namespace tercel
