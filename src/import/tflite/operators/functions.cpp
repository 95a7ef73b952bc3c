// Functions of one input, and changes of type.
#include "import/tflite/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

TfliteConverter of_one_input(std::function<GraphValue(const TfliteCall&, const GraphValue&)> formula) {
  return {[formula = std::move(formula)](TfliteCall& call) { call.set_real(formula(call, call.real(0))); }};
}

TfliteConverter clipped_to(double low, double high) {
  return of_one_input([=](const TfliteCall& call, const GraphValue& x) {
    return call.graph.node("Clip", {x, call.scalar_like(x, low, "low"), call.scalar_like(x, high, "high")});
  });
}

GraphValue along_last_axis(const TfliteCall& call, const char* op_type, const GraphValue& x) {
  return call.graph.node(op_type, {x}, {int_attribute("axis", x.stored_axis(-1))});
}

GraphValue tflite_softmax(const TfliteCall& call, const GraphValue& x) {
  const double beta = call.options.real("beta");
  return along_last_axis(call, "Softmax",
                         beta == 1 ? x : call.graph.node("Mul", {x, call.scalar_like(x, beta, "beta")}));
}

GraphValue l2_normalized(const TfliteCall& call, const GraphValue& x) {
  constexpr double kLeastLength = 1e-6;
  GraphBuilder& graph = call.graph;
  const GraphValue length = graph.reduce("ReduceL2", x, {-1}, true);
  return graph.node("Div", {x, graph.node("Max", {length, call.scalar_like(x, kLeastLength)})});
}

void convert_dequantize(TfliteCall& call) {
  if (!call.input(0).constant) return call.set_stored(call.graph.cast(call.real(0), DataType::Float32));
  TfliteValue weights = call.input(0);
  weights.is_widened = true;
  call.set_value(std::move(weights));
}

void convert_cast(TfliteCall& call) {
  const TfliteTensor& output = call.output_tensor();
  require_usable_type(output);
  TfliteValue x = call.input(0);
  const GraphValue imaginary = std::exchange(x.imaginary, {});
  if (output.type != DataType::Complex64)
    return call.set_stored(call.graph.cast(x.as_stored(call.graph), output.type));
  const GraphValue real = call.graph.cast(x.as_stored(call.graph), DataType::Float32);
  call.set_value({.stored = real,
                  .imaginary = imaginary.name.empty() ? call.graph.node("Sub", {real, real}) : imaginary});
}

}  // namespace

void add_tflite_functions(TfliteTable& table) {
  for (const auto& [name, op_type] :
       std::initializer_list<std::pair<const char*, const char*>>{{"ABS", "Abs"},
                                                                  {"CEIL", "Ceil"},
                                                                  {"COS", "Cos"},
                                                                  {"ELU", "Elu"},
                                                                  {"EXP", "Exp"},
                                                                  {"FLOOR", "Floor"},
                                                                  {"HARD_SWISH", "HardSwish"},
                                                                  {"LOG", "Log"},
                                                                  {"LOGICAL_NOT", "Not"},
                                                                  {"LOGISTIC", "Sigmoid"},
                                                                  {"NEG", "Neg"},
                                                                  {"RELU", "Relu"},
                                                                  {"ROUND", "Round"},
                                                                  {"SIGN", "Sign"},
                                                                  {"SIN", "Sin"},
                                                                  {"SQRT", "Sqrt"},
                                                                  {"TANH", "Tanh"}}) {
    table.builtin[name] = of_one_input(
        [type = op_type](const TfliteCall& call, const GraphValue& x) { return call.graph.node(type, {x}); });
  }
  table.builtin["RELU6"] = clipped_to(0, 6);
  table.builtin["RELU_N1_TO_1"] = clipped_to(-1, 1);
  table.builtin["RELU_0_TO_1"] = clipped_to(0, 1);
  table.builtin["LEAKY_RELU"] = of_one_input([](const TfliteCall& call, const GraphValue& x) {
    return call.graph.node("LeakyRelu", {x},
                           {float_attribute("alpha", static_cast<float>(call.options.real("alpha")))});
  });
  table.builtin["GELU"] = of_one_input([](const TfliteCall& call, const GraphValue& x) {
    return call.graph.node(
        "Gelu", {x}, {string_attribute("approximate", call.options.flag("approximate") ? "tanh" : "none")});
  });
  table.builtin["RSQRT"] = of_one_input([](const TfliteCall& call, const GraphValue& x) {
    return call.graph.node("Reciprocal", {call.graph.node("Sqrt", {x})});
  });
  table.builtin["SQUARE"] = of_one_input(
      [](const TfliteCall& call, const GraphValue& x) { return call.graph.node("Mul", {x, x}); });
  table.builtin["SOFTMAX"] = of_one_input(tflite_softmax);
  table.builtin["LOG_SOFTMAX"] = of_one_input(
      [](const TfliteCall& call, const GraphValue& x) { return along_last_axis(call, "LogSoftmax", x); });
  table.builtin["L2_NORMALIZATION"] = of_one_input(l2_normalized);
  table.builtin["QUANTIZE"] = of_one_input([](const TfliteCall&, const GraphValue& x) { return x; });
  table.builtin["DEQUANTIZE"] = {convert_dequantize};
  // A sparse constant has become dense as it was read.
  table.builtin["DENSIFY"] = {[](TfliteCall& call) { call.set_value(call.input(0)); }};
  table.builtin["CAST"] = {convert_cast};
}

}  // namespace tercel
