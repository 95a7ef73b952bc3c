// Functions that sum, search or multiply along axes.
#include "import/keras/functions/functions.h"
#include "import/keras/layers/table.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// None stands for all of them.
Ints reduced_axes(FunctionCall& call, const GraphValue& x) {
  if (!call.has({"axis"})) return axis_range(0, x.rank());
  Ints axes = call.integers({"axis"});
  if (axes.empty()) unsupported("it is given an empty list of axes; leave the call out");
  return axes;
}

GraphValue reduced_as_asked(FunctionCall& call, const std::string& op_type, const GraphValue& x) {
  return call.graph.reduce(op_type, x, reduced_axes(call, x), call.flag({"keepdims"}));
}

/// The versions differ on the type in which they add up narrower integers.
GraphValue summable_input(FunctionCall& call) {
  GraphValue x = call.input();
  return x.type == DataType::Int32 || x.type == DataType::Int64 ? x : call.float_input();
}

GraphValue total_function(FunctionCall& call) {
  const GraphValue x = summable_input(call);
  return call.graph.cast(reduced_as_asked(call, call.variant, call.widened(x)), x.type);
}

GraphValue extreme_function(FunctionCall& call) {
  const GraphValue x = call.input();
  return call.graph.cast(reduced_as_asked(call, call.variant, call.widened(x)), x.type);
}

GraphValue truth_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue ones = graph.cast(graph.cast(call.input(), DataType::Bool), DataType::Float32);
  return graph.cast(reduced_as_asked(call, call.variant, ones), DataType::Bool);
}

GraphValue mean_function(FunctionCall& call, const GraphValue& x) {
  return reduced_as_asked(call, "ReduceMean", x);
}

GraphValue spread_function(FunctionCall& call, const GraphValue& x) {
  GraphBuilder& graph = call.graph;
  const GraphValue centred =
      graph.node("Sub", {x, graph.reduce("ReduceMean", x, reduced_axes(call, x), true)});
  const GraphValue variance = mean_function(call, graph.node("Mul", {centred, centred}));
  return call.variant == "deviation" ? graph.node("Sqrt", {variance}) : variance;
}

GraphValue log_sum_exp_function(FunctionCall& call, const GraphValue& x) {
  return reduced_as_asked(call, "ReduceLogSumExp", x);
}

GraphValue norm_function(FunctionCall& call, const GraphValue& x) {
  const nlohmann::json& order = call.setting({"ord"});
  // Over two axes, a number names a norm of matrices.
  const bool is_of_vectors = reduced_axes(call, x).size() == 1;
  if (order == 1 && is_of_vectors) return reduced_as_asked(call, "ReduceL1", x);
  if (!order.is_null() && order != "euclidean" && order != "fro" && !(order == 2 && is_of_vectors))
    unsupported("this 'ord' is not supported; leave it out, or use 1 or 2 along one axis");
  return reduced_as_asked(call, "ReduceL2", x);
}

GraphValue normalize_function(FunctionCall& call, const GraphValue& x) {
  GraphBuilder& graph = call.graph;
  const Ints axes = reduced_axes(call, x);
  if (!call.is_keras3) return unit_length(graph, x, axes, call.real({"epsilon"}, 1e-12));
  const double epsilon = call.real({"epsilon"}, kKerasEpsilon);
  const int64_t order = call.integer({"order"}, 2);
  if (order == 2) return unit_length(graph, x, axes, epsilon * epsilon);
  if (order != 1 || axes.size() != 1)
    unsupported("this 'order' is not supported; use 2, or 1 along one axis");
  const GraphValue length = graph.reduce("ReduceL1", x, axes, true);
  return graph.node("Div", {x, graph.node("Max", {length, graph.scalar("epsilon", epsilon)})});
}

/// Without an axis, Keras 3 works on all elements in a row, and TensorFlow along axis 0.
GraphValue along_one_axis(FunctionCall& call, const GraphValue& x) {
  return call.widened(call.is_keras3 && !call.has({"axis"}) ? call.flattened(x) : x);
}

GraphValue position_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue given = call.input();
  const GraphValue x = graph.plain(along_one_axis(call, given));
  const bool keeps_axes = call.flag({"keepdims"});
  GraphValue y = graph.node(
      call.variant, {x},
      {int_attribute("axis", call.integer({"axis"}, 0)), int_attribute("keepdims", keeps_axes ? 1 : 0)});
  if (keeps_axes) y = graph.unsqueeze(y, axis_range(0, given.rank() - y.rank()));
  return graph.cast(y, call.type({"output_type"}, call.is_keras3 ? DataType::Int32 : DataType::Int64));
}

GraphValue cumsum_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue given = summable_input(call);
  const GraphValue x = along_one_axis(call, given);
  const GraphValue axis = graph.constant("axis", scalar_tensor(x.stored_axis(call.integer({"axis"}, 0))));
  const GraphValue y = graph.node("CumSum", {x, axis},
                                  {int_attribute("exclusive", call.flag({"exclusive"}) ? 1 : 0),
                                   int_attribute("reverse", call.flag({"reverse"}) ? 1 : 0)});
  return graph.cast(y, given.type);
}

GraphValues top_k_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  if (!call.flag({"sorted"}, true)) unsupported("sorted=False leaves the order open; use sorted=True");
  call.setting({"is_stable"});
  const GraphValues results =
      graph.node("TopK", {graph.plain(call.widened(x)), graph.ints("k", {call.integer({"k"}, 1)})}, {}, 2);
  return {graph.cast(results[0], x.type), graph.cast(results[1], call.type({"index_type"}, DataType::Int32))};
}

DataType product_type(const FunctionCall& call, const std::vector<const nlohmann::json*>& operands) {
  const DataType type = call.common_type_of(operands);
  if (!is_float(type)) unsupported("products of {} are not supported; cast its inputs to float32", type);
  return type;
}

GraphValue matmul_function(FunctionCall& call) {
  const std::vector operands{&call.argument(0, {"x1", "a"}), &call.argument(1, {"x2", "b"})};
  const DataType type = product_type(call, operands);
  const auto matrix = [&](size_t i, std::string_view transpose, std::string_view adjoint) {
    const GraphValue x = call.widened(call.value(*operands[i], type));
    const bool is_adjoint = call.flag({adjoint});
    return call.graph.plain(call.flag({transpose}) || is_adjoint ? with_last_axes_swapped(x) : x);
  };
  const GraphValues matrices{matrix(0, "transpose_a", "adjoint_a"), matrix(1, "transpose_b", "adjoint_b")};
  if (call.variant == "dot" && (matrices[1].rank() > 2 || matrices[1].rank() == 0))
    unsupported("its second operand must be a vector or a matrix; use matmul or einsum");
  return call.graph.cast(call.graph.node("MatMul", matrices), type);
}

GraphValue einsum_function(FunctionCall& call) {
  std::vector operands{&call.argument(0, {"operands"})};
  while (!call.optional_argument(operands.size(), {}).is_null())
    operands.push_back(&call.optional_argument(operands.size(), {}));
  const DataType type = product_type(call, operands);
  GraphValues factors;
  for (const nlohmann::json* operand : operands)
    factors.push_back(call.graph.plain(call.widened(call.value(*operand, type))));
  return call.graph.cast(
      call.graph.node("Einsum", factors, {string_attribute("equation", call.text({"subscripts"}))}), type);
}

}  // namespace

void add_reducing_functions(FunctionTable& table) {
  table.add(total_function, {"Prod", "math.reduce_prod"}, "ReduceProd");
  table.add(total_function, {"Sum", "math.reduce_sum"}, "ReduceSum");
  table.add(extreme_function, {"Amax", "Max", "math.reduce_max"}, "ReduceMax");
  table.add(extreme_function, {"Amin", "Min", "math.reduce_min"}, "ReduceMin");
  table.add(truth_function, {"All", "math.reduce_all"}, "ReduceMin");
  table.add(truth_function, {"Any", "math.reduce_any"}, "ReduceMax");
  table.add(on_floats<mean_function>, {"Average", "Mean", "math.reduce_mean"});
  table.add(on_floats<spread_function>, {"Std", "math.reduce_std"}, "deviation");
  table.add(on_floats<spread_function>, {"Var", "math.reduce_variance"}, "variance");
  table.add(on_floats<log_sum_exp_function>, {"Logsumexp", "math.reduce_logsumexp"});
  table.add(on_floats<norm_function>, {"Norm", "compat.v1.norm", "norm"});
  table.add(on_floats<normalize_function>, {"Normalize", "math.l2_normalize"});
  table.add(position_function, {"Argmax", "math.argmax"}, "ArgMax");
  table.add(position_function, {"Argmin", "math.argmin"}, "ArgMin");
  table.add(cumsum_function, {"Cumsum", "math.cumsum"});
  table.add(top_k_function, {"TopK", "math.top_k"});
  table.add(matmul_function, {"Matmul", "linalg.matmul"});
  table.add(matmul_function, {"Dot"}, "dot");
  table.add(einsum_function, {"Einsum"});
}

}  // namespace tercel
