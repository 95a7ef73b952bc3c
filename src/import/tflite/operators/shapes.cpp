// Operators that change or read a shape, and those that fill one.
#include "import/tflite/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

void convert_tflite_reshape(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const bool has_shape_input = call.has_input(1) && call.input(1).rank() == 1;
  Ints sizes = call.options.integers("new_shape");
  // Old files write a scalar's shape so.
  if (sizes == Ints{0}) sizes.clear();
  const GraphValue shape = has_shape_input ? call.sizes(1) : graph.ints("shape", sizes);
  const std::optional<Tensor> known = graph.contents_of(shape);
  GraphBuilder::Attributes attributes;
  if (known && std::ranges::count(known->values<int64_t>(), 0) > 0)
    attributes.push_back(int_attribute("allowzero", 1));
  call.set_stored(graph.node("Reshape", {graph.plain(call.stored(0)), shape}, std::move(attributes)));
}

void convert_squeeze(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = graph.plain(call.stored(0));
  Ints axes = call.options.integers("squeeze_dims");
  if (axes.empty()) {
    if (!known_sizes(x.shape)) unsupported("with open sizes, it must name its axes");
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (x.dim(axis).is(1)) axes.push_back(axis);
    }
  }
  call.set_stored(axes.empty() ? x : graph.node("Squeeze", {x, graph.ints("axes", axes)}));
}

void convert_transpose(TfliteCall& call) {
  const GraphValue x = call.stored(0);
  Ints axes = call.constant_ints(1, "permutation");
  for (int64_t& axis : axes) axis = resolve_axis(axis, x.rank());
  call.set_stored(permuted(x, axes));
}

GraphValue shape_of(GraphBuilder& graph, const GraphValue& x) {
  if (const std::optional<Ints> sizes = known_sizes(x.shape)) return graph.ints("shape", *sizes);
  GraphValues sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) sizes.push_back(graph.size_of(x, axis));
  return graph.concat(sizes, 0);
}

GraphValue index_typed(const TfliteCall& call, const GraphValue& indices) {
  return call.graph.cast(indices,
                         call.output_tensor().type == DataType::Int32 ? DataType::Int32 : DataType::Int64);
}

void convert_tflite_shape(TfliteCall& call) {
  TfliteValue x = call.input(0);
  x.imaginary = {};
  call.set_stored(index_typed(call, shape_of(call.graph, x.as_stored(call.graph))));
}

void convert_zeros_like(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.stored(0);
  const GraphValue zero = graph.constant("zero", real_zeros(call.output_tensor(), {}));
  call.set_stored(graph.assume_shape(graph.node("Expand", {zero, shape_of(graph, x)}), x.shape));
}

void convert_one_hot(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue indices = call.sizes(0);
  const int64_t axis = resolve_axis(call.options.integer("axis"), indices.rank() + 1);
  // ONNX's OneHot would count a negative index from the end.
  const GraphValue classes = graph.node(
      "Range", {graph.constant("first", scalar_tensor(int64_t{0})), graph.reshape(call.sizes(1), {}),
                graph.constant("step", scalar_tensor(int64_t{1}))});
  const GraphValue is_on = graph.combine(
      "Equal",
      {graph.unsqueeze(indices, {axis}), graph.unsqueeze(classes, axis_range(1, 1 + indices.rank() - axis))});
  call.set_real(graph.combine("Where", {is_on, call.real(2), call.real(3)}));
}

void convert_tflite_range(TfliteCall& call) {
  GraphValues bounds;
  for (size_t i = 0; i < 3; ++i) bounds.push_back(call.graph.reshape(call.stored(i), {}));
  call.set_stored(call.graph.node("Range", bounds));
}

void expand_input(TfliteCall& call, size_t data, size_t shape) {
  call.set_stored(call.graph.node("Expand", {call.graph.plain(call.stored(data)), call.sizes(shape)}));
}

void convert_where(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  call.set_stored(permuted(graph.node("NonZero", {graph.plain(call.stored(0))}), {1, 0}));
}

}  // namespace

void add_tflite_shapes(TfliteTable& table) {
  table.builtin["RESHAPE"] = {convert_tflite_reshape, true};
  table.builtin["SQUEEZE"] = {convert_squeeze, true};
  table.builtin["EXPAND_DIMS"] = {
      [](TfliteCall& call) {
        call.set_stored(call.graph.unsqueeze(call.stored(0), {call.constant_int(1, "axis")}));
      },
      true};
  table.builtin["TRANSPOSE"] = {convert_transpose, true};
  table.builtin["SHAPE"] = {convert_tflite_shape};
  table.builtin["RANK"] = {[](TfliteCall& call) {
    call.set_stored(index_typed(call, call.graph.constant("rank", scalar_tensor(call.input(0).rank()))));
  }};
  table.builtin["FILL"] = {[](TfliteCall& call) { expand_input(call, 1, 0); }};
  table.builtin["BROADCAST_TO"] = {[](TfliteCall& call) { expand_input(call, 0, 1); }, true};
  table.builtin["ZEROS_LIKE"] = {convert_zeros_like};
  table.builtin["ONE_HOT"] = {convert_one_hot};
  table.builtin["RANGE"] = {convert_tflite_range};
  table.builtin["WHERE"] = {convert_where};
}

}  // namespace tercel
