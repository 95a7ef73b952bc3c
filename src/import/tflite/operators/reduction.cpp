#include <algorithm>

#include "import/tflite/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

void reduce_tflite(TfliteCall& call, const std::string& op_type) {
  GraphBuilder& graph = call.graph;
  Ints axes = call.constant_ints(1, "axes");
  for (int64_t& axis : axes) axis = resolve_axis(axis, call.input(0).rank());
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  const bool keeps_axes = call.options.flag("keep_dims");
  if (axes.empty()) return call.set_stored(call.stored_like_output(0));

  // The pool has an integer kernel.
  const int64_t rank = call.input(0).rank();
  if (op_type == "ReduceMean" && (rank == 3 || rank == 4) && axes == axis_range(1, rank - 1) &&
      (call.input(0).quantization || call.input(0).type() == DataType::Float32)) {
    const GraphValue means = call.to_stored(graph.node("GlobalAveragePool", {call.image(0, rank)}));
    return call.set_stored(keeps_axes ? channels_last_again(means) : graph.node("Flatten", {means}));
  }
  const GraphValue x = call.real(0);
  // ONNX Runtime reduces no booleans.
  const GraphValue numbers = x.type == DataType::Bool ? graph.cast(x, DataType::Int32) : x;
  call.set_real(graph.cast(graph.reduce(op_type, numbers, axes, keeps_axes), x.type));
}

void find_extreme(TfliteCall& call, const char* op_type) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.real(0, axis_range(0, call.input(0).rank()));
  const GraphValue positions = graph.node(
      op_type, {x}, {int_attribute("axis", call.constant_int(1, "axis")), int_attribute("keepdims", 0)});
  call.set_stored(graph.cast(
      positions, call.output_tensor().type == DataType::Int32 ? DataType::Int32 : DataType::Int64));
}

void convert_cumsum(TfliteCall& call) {
  const GraphValue x = call.real(0);
  const GraphValue axis =
      call.graph.constant("axis", scalar_tensor(x.stored_axis(call.constant_int(1, "axis"))));
  call.set_real(call.graph.node("CumSum", {x, axis},
                                {int_attribute("exclusive", call.options.flag("exclusive")),
                                 int_attribute("reverse", call.options.flag("reverse"))}));
}

void convert_top_k(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.real(0, axis_range(0, call.input(0).rank()));
  const GraphValues best = graph.node("TopK", {x, graph.reshape(call.sizes(1), {1})}, {}, 2);
  call.set_real(best[0]);
  require_usable_type(call.output_tensor(1));
  call.set_stored(graph.cast(best[1], call.output_tensor(1).type), 1);
}

}  // namespace

void add_tflite_reduction(TfliteTable& table) {
  for (const auto& [name, op_type] :
       std::initializer_list<std::pair<const char*, const char*>>{{"MEAN", "ReduceMean"},
                                                                  {"SUM", "ReduceSum"},
                                                                  {"REDUCE_MAX", "ReduceMax"},
                                                                  {"REDUCE_MIN", "ReduceMin"},
                                                                  {"REDUCE_PROD", "ReduceProd"},
                                                                  {"REDUCE_ANY", "ReduceMax"},
                                                                  {"REDUCE_ALL", "ReduceMin"}}) {
    table.builtin[name] = {[type = op_type](TfliteCall& call) { reduce_tflite(call, type); }};
  }
  table.builtin["ARG_MAX"] = {[](TfliteCall& call) { find_extreme(call, "ArgMax"); }};
  table.builtin["ARG_MIN"] = {[](TfliteCall& call) { find_extreme(call, "ArgMin"); }};
  table.builtin["CUMSUM"] = {convert_cumsum};
  table.builtin["TOPK_V2"] = {convert_top_k};
}

}  // namespace tercel
