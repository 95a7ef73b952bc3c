// The Reduce operators, the channels-first global pools, ArgMax and ArgMin.

#include "codegen/loops.h"
#include "ops/common/int_list.h"

namespace tercel {
namespace {

enum class CReduction { Sum, Mean, Squares, Length, Max, Min, Product, LogSumExp };

/// Has 1 for each axis that the node reduces.
SmallInts reduced_axis_flags(const NodeContext& node) {
  const std::string& op_type = node.node().op_type;
  if (op_type.starts_with("Global")) {
    SmallInts flags(node.rank(0), 1);
    flags[0] = flags[1] = 0;
    return flags;
  }
  const int64_t input_since = op_type == "ReduceSum" ? 13 : 18;
  const bool empty_means_none = node.opset() >= input_since && node.get_flag("noop_with_empty_axes");
  const auto axes = IntList(node, "axes", 1, input_since).numbers(node);
  if (!axes) unsupported("to compile to C, 'axes' must be constant");
  SmallInts flags(node.rank(0), axes->empty() && !empty_means_none ? 1 : 0);
  for (const int64_t axis : distinct_axes(*axes, node.rank(0))) flags[axis] = 1;
  return flags;
}

void call_reduction(LayerBuilder& layer, CReduction reduction, const AxisSplit& split, CPointer x,
                    CPointer y) {
  std::vector<CArgument> arguments{x, y, split.outer, split.length, split.inner};
  if (x.type != DataType::Float32) {
    const char* extreme = reduction == CReduction::Max ? "TERCEL_WHOLE_MAXIMUM" : "TERCEL_WHOLE_MINIMUM";
    arguments.insert(arguments.end(), {CName{reduction == CReduction::Sum ? "TERCEL_WHOLE_ADD" : extreme},
                                       c_type_name(x.type)});
    return layer.call("whole_reduce", arguments);
  }
  if (reduction == CReduction::Max) return layer.call("reduce_max", arguments);
  if (reduction == CReduction::Min) return layer.call("reduce_min", arguments);
  if (reduction == CReduction::Product) return layer.call("reduce_product", arguments);
  layer.note_sum(split.length);
  if (reduction == CReduction::LogSumExp) return layer.call("reduce_log_sum_exp", arguments);
  if (reduction == CReduction::Squares || reduction == CReduction::Length)
    return layer.call("reduce_squares", arguments);
  arguments.emplace_back(reduction == CReduction::Mean ? static_cast<float>(split.length) : 1.0F);
  layer.call("reduce_sum", arguments);
}

/// Each run of neighbouring reduced axes takes one pass.
void emit_reduction(LayerBuilder& layer, CReduction reduction) {
  const NodeContext& node = layer.node();
  const bool picks = reduction == CReduction::Max || reduction == CReduction::Min;
  const bool suits_whole_numbers =
      reduction == CReduction::Sum || (picks && element_count(node.sizes(0)) > 0);
  if (!suits_whole_numbers) require_float32_inputs(node);
  const SmallInts reduced = reduced_axis_flags(node);
  const Shape sizes = node.sizes(0);
  // Even axes of `shape` are kept, and odd ones are reduced.
  Shape shape{1};
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 1) continue;
    if (std::ssize(shape) % 2 == reduced[i]) shape.push_back(1);
    shape.back() *= sizes[i];
  }
  if (shape.size() == 1) shape.push_back(1);
  Shape target = shape;
  SmallInts axes;
  for (int64_t axis = 1; axis < std::ssize(shape); axis += 2) {
    target[axis] = 1;
    axes.push_back(axis);
  }
  const bool squares = reduction == CReduction::Squares || reduction == CReduction::Length;
  emit_axis_passes(layer, shape, target, axes,
                   [&](int64_t axis, const AxisSplit& split, CPointer x, CPointer y) {
                     call_reduction(layer, squares && axis > 1 ? CReduction::Sum : reduction, split, x, y);
                   });
  if (reduction == CReduction::Length)
    layer.call("sqrt", {layer.output(), layer.output(), element_count(target)});
}

void emit_arg_extreme(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  require_float32_inputs(node);
  const AxisSplit split = split_at_axis(node.sizes(0), resolve_axis(node.get_int("axis", 0), node.rank(0)));
  layer.call("arg_extreme", {layer.input(0), layer.output(), split.outer, split.length, split.inner,
                             node.node().op_type == "ArgMax" ? 1.0F : -1.0F,
                             int64_t{node.get_flag("select_last_index") ? 1 : 0}});
}

}  // namespace

void add_reduction_emitters(EmitterTable& table) {
  using enum CReduction;
  table.add({"ReduceSum"}, [](LayerBuilder& layer) { emit_reduction(layer, Sum); });
  table.add({"ReduceMean", "GlobalAveragePool"}, [](LayerBuilder& layer) { emit_reduction(layer, Mean); });
  table.add({"ReduceSumSquare"}, [](LayerBuilder& layer) { emit_reduction(layer, Squares); });
  table.add({"ReduceL2"}, [](LayerBuilder& layer) { emit_reduction(layer, Length); });
  table.add({"ReduceMax", "GlobalMaxPool"}, [](LayerBuilder& layer) { emit_reduction(layer, Max); });
  table.add({"ReduceMin"}, [](LayerBuilder& layer) { emit_reduction(layer, Min); });
  table.add({"ReduceProd"}, [](LayerBuilder& layer) { emit_reduction(layer, Product); });
  table.add({"ReduceLogSumExp"}, [](LayerBuilder& layer) { emit_reduction(layer, LogSumExp); });
  table.add({"ArgMax", "ArgMin"}, emit_arg_extreme);
}

}  // namespace tercel
