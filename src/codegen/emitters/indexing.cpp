// GatherND, ScatterND, TopK and CumSum.

#include <algorithm>
#include <array>

#include "codegen/loops.h"

namespace tercel {
namespace {

/// A `tercel_slices` for the indices of input 1. `source` is what the slices are copied from.
CStruct slices_argument(LayerBuilder& layer, size_t batch_axes, CPointer source) {
  const Shape data = layer.node().sizes(0);
  const Shape indices = layer.node().sizes(1);
  const IntSpan sizes = IntSpan(data).subspan(batch_axes, indices.back());
  const IntSpan tuples = IntSpan(indices).first(indices.size() - 1);
  if (!std::ranges::equal(IntSpan(data).first(batch_axes), tuples.first(batch_axes)))
    unsupported("to compile to C, the data and the indices must have batches of the same sizes");
  return {
      "tercel_slices",
      {{"sizes", int32_table(layer, "sizes", {sizes.begin(), sizes.end()})},
       {"batches", element_count(tuples.first(batch_axes))},
       {"count", element_count(tuples.subspan(batch_axes))},
       {"depth", indices.back()},
       {"bytes", element_count(IntSpan(data).subspan(batch_axes + sizes.size())) * c_size_of(source.type)},
       {"index_bytes", c_size_of(layer.node().type(1))},
       {"indices_are_constant", c_flag(layer.input(1).is_constant())},
       {"source_is_constant", c_flag(source.is_constant())}}};
}

void emit_gather_nd(LayerBuilder& layer) {
  const CPointer x = layer.input(0);
  const CStruct slices = slices_argument(layer, layer.node().get_int("batch_dims", 0), x);
  layer.call("gather_slices", {slices, x.read_in_flash(), layer.input(1).read_in_flash(), layer.output()});
}

void emit_scatter_nd(LayerBuilder& layer) {
  constexpr std::array kReductions{"NONE", "ADD", "MUL", "MAX", "MIN"};
  const NodeContext& node = layer.node();
  const auto reduction = node.get_choice<size_t>("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction == kReductions.size()) unsupported("the reduction 'mean' does not compile to C");
  if (reduction != 0) require_float32_inputs(node);
  const CPointer x = layer.input(0);
  const CPointer y = layer.output();
  layer.allow_in_place(0);
  layer.call("copy_unless_same", {x.read_in_flash(), y, element_count(node.sizes(0)) * c_size_of(x.type),
                                  c_flag(x.is_constant())});
  const CPointer updates = layer.input(2);
  layer.call("scatter_slices",
             {slices_argument(layer, 0, updates), updates.read_in_flash(), layer.input(1).read_in_flash(), y,
              CName{fmt::format("TERCEL_SCATTER_{}", kReductions[reduction])}});
}

void emit_top_k(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const int64_t axis = resolve_axis(node.get_int("axis", -1), node.rank(0));
  const AxisSplit split = split_at_axis(node.sizes(0), axis);
  const int64_t k = layer.output_shape(layer.needs_output(0) ? 0 : 1)[axis];
  const CStruct settings{"tercel_top_k_layer",
                         {{"outer", split.outer},
                          {"length", split.length},
                          {"inner", split.inner},
                          {"k", k},
                          {"takes_largest", c_flag(node.get_flag("largest", true))},
                          {"size", c_size_of(node.type(0))}}};
  layer.call("top_k", {settings, layer.input(0), layer.output(0), layer.output(1),
                       layer.scratch(k, DataType::Int32), c_type_name(node.type(0))});
}

void emit_cumulative_sum(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const auto axis = node.constant_ints(1);
  if (!axis) unsupported("to compile to C, 'axis' must be constant");
  const AxisSplit split = split_at_axis(node.sizes(0), resolve_axis(axis->front(), node.rank(0)));
  std::vector<CArgument> arguments{layer.input(0),
                                   layer.output(),
                                   split.outer,
                                   split.length,
                                   split.inner,
                                   c_flag(node.get_flag("exclusive")),
                                   c_flag(node.get_flag("reverse"))};
  layer.allow_in_place(0);
  if (node.type(0) == DataType::Float32) {
    layer.note_sum(split.length);
    return layer.call("running_sum", arguments);
  }
  arguments.emplace_back(c_type_name(node.type(0)));
  layer.call("whole_running_sum", arguments);
}

}  // namespace

void add_indexing_emitters(EmitterTable& table) {
  table.add({"GatherND"}, emit_gather_nd);
  table.add({"ScatterND"}, emit_scatter_nd);
  table.add({"TopK"}, emit_top_k);
  table.add({"CumSum"}, emit_cumulative_sum);
}

}  // namespace tercel
