// Activations that are called as functions.
#include "import/keras/functions/functions.h"
#include "import/keras/layers/table.h"

namespace tercel {
namespace {

GraphValue named_activation(FunctionCall& call, const GraphValue& x) {
  return apply_activation(call.layer_call, call.variant, x);
}

GraphValue activation_with_alpha(FunctionCall& call, const GraphValue& x) {
  const double alpha = call.real({"alpha", "negative_slope"}, call.variant == "LeakyRelu" ? 0.2 : 1);
  return call.graph.node(call.variant, {x}, {float_attribute("alpha", static_cast<float>(alpha))});
}

GraphValue gelu_function(FunctionCall& call, const GraphValue& x) {
  const bool is_approximate = call.flag({"approximate"}, call.is_keras3);
  return call.graph.node("Gelu", {x}, {string_attribute("approximate", is_approximate ? "tanh" : "none")});
}

GraphValue shrink_function(FunctionCall& call, const GraphValue& x) {
  const auto threshold = static_cast<float>(call.real({"threshold"}, 0.5));
  const float bias = call.variant == "soft" ? threshold : 0;
  return call.graph.node("Shrink", {x}, {float_attribute("lambd", threshold), float_attribute("bias", bias)});
}

GraphValue threshold_function(FunctionCall& call, const GraphValue& x) {
  GraphBuilder& graph = call.graph;
  const GraphValue above = graph.node("Greater", {x, graph.scalar("threshold", call.real({"threshold"}))});
  return graph.combine("Where", {above, x, graph.scalar("default", call.real({"default_value"}))});
}

GraphValue squareplus_function(FunctionCall& call, const GraphValue& x) {
  return squareplus_of(call.graph, x, call.real({"b"}, 4));
}

/// For an activation that is written for the last axis.
GraphValue activation_along_axis(FunctionCall& call, const GraphValue& x) {
  Ints axes = axis_range(0, x.rank());
  const int64_t axis = resolve_axis(call.integer({"axis"}, -1), x.rank());
  std::swap(axes[axis], axes.back());
  return permuted(named_activation(call, permuted(x, axes)), axes);
}

GraphValue softmax_function(FunctionCall& call, const GraphValue& x) {
  GraphBuilder& graph = call.graph;
  Ints axes = call.integers({"axis"});
  if (axes.empty()) axes = call.is_keras3 ? axis_range(0, x.rank()) : Ints{-1};
  if (call.variant == "Softmax") return softmax_over(graph, x, axes);
  if (axes.size() == 1) return graph.node("LogSoftmax", {x}, {int_attribute("axis", x.stored_axis(axes[0]))});
  return graph.node("Sub", {x, graph.reduce("ReduceLogSumExp", x, axes, true)});
}

/// It has the settings of the layer.
GraphValue relu_function(FunctionCall& call) {
  for (const std::string_view name : {"negative_slope", "max_value", "threshold"}) call.setting({name});
  call.input();
  GraphValues results = convert_relu(call.layer_call);
  call.layer_call.round_results(results);
  return results.front();
}

}  // namespace

void add_activation_functions(FunctionTable& table) {
  constexpr auto kNamed = on_floats<named_activation>;
  table.add(kNamed, {"HardSigmoid"}, "hard_sigmoid");
  table.add(kNamed, {"HardSilu", "HardSwish"}, "hard_silu");
  table.add(kNamed, {"HardTanh"}, "hard_tanh");
  table.add(kNamed, {"LogSigmoid", "math.log_sigmoid"}, "log_sigmoid");
  table.add(kNamed, {"Mish"}, "mish");
  table.add(kNamed, {"Relu", "nn.relu"}, "relu");
  table.add(kNamed, {"Relu6", "nn.relu6"}, "relu6");
  table.add(kNamed, {"Selu", "nn.selu"}, "selu");
  table.add(kNamed, {"Sigmoid", "math.sigmoid"}, "sigmoid");
  table.add(kNamed, {"Silu", "nn.silu", "nn.swish"}, "silu");
  table.add(kNamed, {"Softplus", "math.softplus"}, "softplus");
  table.add(kNamed, {"Softsign", "nn.softsign"}, "softsign");
  table.add(kNamed, {"SparsePlus"}, "sparse_plus");
  table.add(kNamed, {"SparseSigmoid"}, "sparse_sigmoid");
  table.add(kNamed, {"Tanh", "math.tanh"}, "tanh");
  table.add(kNamed, {"TanhShrink"}, "tanh_shrink");
  table.add(on_floats<activation_with_alpha>, {"Celu"}, "Celu");
  table.add(on_floats<activation_with_alpha>, {"Elu", "nn.elu"}, "Elu");
  table.add(on_floats<activation_with_alpha>, {"LeakyRelu", "nn.leaky_relu"}, "LeakyRelu");
  table.add(on_floats<activation_along_axis>, {"Glu"}, "glu");
  table.add(on_floats<activation_along_axis>, {"Sparsemax"}, "sparsemax");
  table.add(on_floats<gelu_function>, {"Gelu", "nn.gelu"});
  table.add(on_floats<shrink_function>, {"HardShrink"}, "hard");
  table.add(on_floats<shrink_function>, {"SoftShrink"}, "soft");
  table.add(on_floats<softmax_function>, {"LogSoftmax", "nn.log_softmax"}, "LogSoftmax");
  table.add(on_floats<softmax_function>, {"Softmax", "nn.softmax"}, "Softmax");
  table.add(on_floats<squareplus_function>, {"Squareplus"});
  table.add(on_floats<threshold_function>, {"Threshold"});
  table.add(relu_function, {"ReLU"});
}

}  // namespace tercel
