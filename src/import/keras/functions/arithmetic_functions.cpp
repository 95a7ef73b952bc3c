// Functions that work element by element.
#include <cmath>
#include <numbers>

#include "import/keras/functions/functions.h"
#include "import/keras/layers/table.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// Two operands, widened, and the type that they share.
struct OperandPair {
  GraphValue a;
  GraphValue b;
  DataType type;
};

/// Where the result is a fraction, integers become floats.
OperandPair operand_pair(FunctionCall& call, bool gives_floats = false) {
  const nlohmann::json& a = call.argument(0, {"x1", "x"});
  const nlohmann::json& b = call.argument(1, {"y", "x2"});
  DataType type = call.common_type_of({&a, &b});
  if (gives_floats && !is_float(type)) {
    const DataType keras3_type = type == DataType::Int64 ? DataType::Float64 : DataType::Float32;
    type = call.is_keras3 ? keras3_type : exact_float_for(type);
  }
  return {call.widened(call.value(a, type)), call.widened(call.value(b, type)), type};
}

GraphValue zero_of_type(GraphBuilder& graph, DataType type) {
  return graph.constant("zero", Tensor::zeros({}, type));
}

GraphValue binary_function(FunctionCall& call) {
  const auto [a, b, type] = operand_pair(call, call.variant == "Div");
  if (call.variant == "Pow" && !is_float(type))
    unsupported("powers of integers are not supported; cast its input to float32");
  return call.graph.cast(call.graph.combine(call.variant, {a, b}), type);
}

GraphValue squared_difference_function(FunctionCall& call) {
  const auto [a, b, type] = operand_pair(call);
  const GraphValue difference = call.graph.combine("Sub", {a, b});
  return call.graph.cast(call.graph.node("Mul", {difference, difference}), type);
}

GraphValue divide_no_nan_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const auto [a, b, type] = operand_pair(call, true);
  const GraphValue zero = zero_of_type(graph, b.type);
  return graph.cast(
      graph.combine("Where", {graph.node("Equal", {b, zero}), zero, graph.combine("Div", {a, b})}), type);
}

/// It has the sign of the divisor, as in Python. ONNX has that only for integers.
GraphValue floored_remainder(GraphBuilder& graph, const GraphValue& a, const GraphValue& b) {
  if (!is_float(a.type)) return graph.combine("Mod", {a, b});
  const int64_t rank = std::max(a.rank(), b.rank());
  const auto spread = [&](const GraphValue& x) {
    return graph.plain(graph.unsqueeze(x, axis_range(0, rank - x.rank())));
  };
  const GraphValue rest = graph.node("Mod", {spread(a), spread(b)}, {int_attribute("fmod", 1)});
  const GraphValue signs = graph.combine("Mul", {rest, graph.node("Sign", {b})});
  const GraphValue is_opposite = graph.node("Less", {signs, zero_of_type(graph, a.type)});
  return graph.combine("Where", {is_opposite, graph.combine("Add", {rest, b}), rest});
}

GraphValue remainder_function(FunctionCall& call) {
  const auto [a, b, type] = operand_pair(call);
  return call.graph.cast(floored_remainder(call.graph, a, b), type);
}

GraphValue floor_divide_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const auto [a, b, type] = operand_pair(call);
  if (is_float(type)) return graph.cast(graph.node("Floor", {graph.combine("Div", {a, b})}), type);
  return graph.cast(graph.combine("Div", {graph.combine("Sub", {a, floored_remainder(graph, a, b)}), b}),
                    type);
}

GraphValue arctan2_function(FunctionCall& call) {
  const auto [y, x, type] = operand_pair(call, true);
  return call.graph.cast(angle_of(call.graph, x, y), type);
}

GraphValue bias_add_function(FunctionCall& call, const GraphValue& x) {
  GraphValue bias = call.value(call.argument(1, {"bias"}), x.type);
  if (call.text({"data_format"}, "NHWC").starts_with("NC"))
    bias = call.graph.unsqueeze(bias, axis_range(1, x.rank() - 1));
  return call.graph.combine("Add", {x, bias});
}

GraphValue add_n_function(FunctionCall& call) {
  const GraphValues terms = call.input_list();
  GraphValue sum = call.widened(terms.front());
  for (size_t i = 1; i < terms.size(); ++i) sum = call.graph.combine("Add", {sum, call.widened(terms[i])});
  return call.graph.cast(sum, terms.front().type);
}

GraphValue comparing_function(FunctionCall& call) {
  const auto [a, b, type] = operand_pair(call);
  if (call.variant != "NotEqual") return call.graph.combine(call.variant, {a, b});
  return call.graph.node("Not", {call.graph.combine("Equal", {a, b})});
}

GraphValue logical_function(FunctionCall& call) {
  GraphValues operands{call.value(call.argument(0, {"x1", "x"}), DataType::Bool)};
  if (call.variant != "Not") operands.push_back(call.value(call.argument(1, {"y", "x2"}), DataType::Bool));
  return call.graph.combine(call.variant, operands);
}

GraphValue testing_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.widened(call.float_input());
  if (call.variant != "IsFinite") return graph.node(call.variant, {x});
  return graph.node("Less", {graph.node("Abs", {x}), graph.scalar("infinity", INFINITY)});
}

GraphValue where_function(FunctionCall& call) {
  const GraphValue condition = call.value(call.argument(0, {"condition"}), DataType::Bool);
  const nlohmann::json& a = call.argument(1, {"x1", "x"});
  const nlohmann::json& b = call.argument(2, {"x2", "y"});
  const DataType type = call.common_type_of({&a, &b});
  const GraphValues operands{condition, call.widened(call.value(a, type)), call.widened(call.value(b, type))};
  return call.graph.cast(call.graph.combine("Where", operands), type);
}

GraphValue clip_function(FunctionCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  if (x.type == DataType::Bool) unsupported("it clips booleans; give it numbers");
  const GraphValue least = call.widened(call.value(call.argument(1, {"x_min", "clip_value_min"}), x.type));
  const GraphValue most = call.widened(call.value(call.argument(2, {"x_max", "clip_value_max"}), x.type));
  const GraphValue wide = call.widened(x);
  if (least.rank() == 0 && most.rank() == 0) {
    // Where the bounds cross, TensorFlow gives the lower and ONNX the upper.
    const std::optional<Tensor> low = graph.contents_of(least);
    const std::optional<Tensor> high = graph.contents_of(most);
    if (low && high && to_vector<double>(*low) <= to_vector<double>(*high))
      return graph.cast(graph.node("Clip", {wide, least, most}), x.type);
  }
  return graph.cast(graph.combine("Max", {graph.combine("Min", {wide, most}), least}), x.type);
}

GraphValue cast_function(FunctionCall& call) { return call.graph.cast(call.input(), call.type({"dtype"})); }

GraphValue identity_function(FunctionCall& call) {
  const GraphValue x = call.input();
  return call.graph.cast(x, call.type({"dtype"}, x.type));
}

/// Of those that integers have too.
GraphValue exact_unary_function(FunctionCall& call) {
  const GraphValue x = call.input();
  const GraphValue wide = call.widened(x);
  if (x.type == DataType::Bool) unsupported("it is not supported on booleans; cast its input to numbers");
  return call.graph.cast(call.graph.node(call.variant, GraphValues(call.variant == "Mul" ? 2 : 1, wide)),
                         x.type);
}

GraphValue float_unary_function(FunctionCall& call, const GraphValue& x) {
  return call.graph.node(call.variant, {x});
}

GraphValue rsqrt_function(FunctionCall& call, const GraphValue& x) {
  return call.graph.node("Reciprocal", {call.graph.node("Sqrt", {x})});
}

GraphValue logarithm_function(FunctionCall& call, const GraphValue& x) {
  const double divisor = call.variant == "2" ? std::numbers::ln2 : std::numbers::ln10;
  return call.graph.node("Div", {call.graph.node("Log", {x}), call.graph.scalar("log_of_base", divisor)});
}

/// log1p and expm1. Float64 keeps the digits of a small float32 that adding 1 would lose.
GraphValue near_one_function(FunctionCall& call, const GraphValue& x) {
  GraphBuilder& graph = call.graph;
  const GraphValue wide = call.widened(graph.cast(x, DataType::Float64));
  const GraphValue one = graph.scalar("one", 1);
  return call.variant == "Log" ? graph.node("Log", {graph.node("Add", {wide, one})})
                               : graph.node("Sub", {graph.node("Exp", {wide}), one});
}

GraphValue round_function(FunctionCall& call, const GraphValue& x) {
  GraphBuilder& graph = call.graph;
  const double decimals = call.real({"decimals"}, 0);
  if (decimals == 0) return graph.node("Round", {x});
  const GraphValue factor = graph.scalar("factor", std::pow(10.0, decimals));
  return graph.node("Div", {graph.node("Round", {graph.node("Mul", {x, factor})}), factor});
}

void add_unary_functions(FunctionTable& table) {
  table.add(exact_unary_function, {"Abs", "Absolute", "math.abs"}, "Abs");
  table.add(exact_unary_function, {"Negative", "math.negative"}, "Neg");
  table.add(exact_unary_function, {"Sign", "math.sign"}, "Sign");
  table.add(exact_unary_function, {"Square", "math.square"}, "Mul");
  constexpr auto kOperator = on_floats<float_unary_function>;
  table.add(kOperator, {"Arccos", "math.acos"}, "Acos");
  table.add(kOperator, {"Arccosh", "math.acosh"}, "Acosh");
  table.add(kOperator, {"Arcsin", "math.asin"}, "Asin");
  table.add(kOperator, {"Arcsinh", "math.asinh"}, "Asinh");
  table.add(kOperator, {"Arctan", "math.atan"}, "Atan");
  table.add(kOperator, {"Arctanh", "math.atanh"}, "Atanh");
  table.add(kOperator, {"Ceil", "math.ceil"}, "Ceil");
  table.add(kOperator, {"Cos", "math.cos"}, "Cos");
  table.add(kOperator, {"Cosh", "math.cosh"}, "Cosh");
  table.add(kOperator, {"Erf", "math.erf"}, "Erf");
  table.add(kOperator, {"Exp", "math.exp"}, "Exp");
  table.add(kOperator, {"Floor", "math.floor"}, "Floor");
  table.add(kOperator, {"Log", "math.log"}, "Log");
  table.add(kOperator, {"Reciprocal", "math.reciprocal"}, "Reciprocal");
  table.add(kOperator, {"Sin", "math.sin"}, "Sin");
  table.add(kOperator, {"Sinh", "math.sinh"}, "Sinh");
  table.add(kOperator, {"Sqrt", "math.sqrt"}, "Sqrt");
  table.add(kOperator, {"Tan", "math.tan"}, "Tan");
  table.add(on_floats<logarithm_function>, {"Log10"}, "10");
  table.add(on_floats<logarithm_function>, {"Log2"}, "2");
  table.add(on_floats<near_one_function>, {"Expm1", "math.expm1"}, "Exp");
  table.add(on_floats<near_one_function>, {"Log1p", "math.log1p"}, "Log");
  table.add(on_floats<round_function>, {"Round", "math.round"});
  table.add(on_floats<rsqrt_function>, {"Rsqrt", "math.rsqrt"});
  table.add(testing_function, {"Isfinite", "math.is_finite"}, "IsFinite");
  table.add(testing_function, {"Isinf", "math.is_inf"}, "IsInf");
  table.add(testing_function, {"Isnan", "math.is_nan"}, "IsNaN");
  table.add(cast_function, {"Cast", "cast"});
  table.add(identity_function,
            {"ConvertToTensor", "Copy", "StopGradient", "convert_to_tensor", "identity", "stop_gradient"});
}

}  // namespace

GraphValue angle_of(GraphBuilder& graph, const GraphValue& x, const GraphValue& y) {
  const GraphValue zero = graph.scalar("zero", 0);
  // The reciprocal shows the sign of a zero.
  const auto is_negative = [&](const GraphValue& value) {
    return graph.node("Less", {graph.node("Add", {value, graph.node("Reciprocal", {value})}), zero});
  };
  const GraphValue slope =
      graph.combine("Where", {graph.node("Equal", {y, zero}), zero, graph.combine("Div", {y, x})});
  const GraphValue angle = graph.node("Atan", {slope});
  const GraphValue turn = graph.combine("Where", {is_negative(y), graph.scalar("minus_pi", -std::numbers::pi),
                                                  graph.scalar("pi", std::numbers::pi)});
  return graph.combine("Where", {is_negative(x), graph.combine("Add", {angle, turn}), angle});
}

void add_arithmetic_functions(FunctionTable& table) {
  add_unary_functions(table);
  table.add(binary_function, {"Add", "__operators__.add", "math.add"}, "Add");
  table.add(binary_function, {"Subtract", "math.subtract"}, "Sub");
  table.add(binary_function, {"Multiply", "math.multiply"}, "Mul");
  table.add(binary_function, {"Divide", "TrueDivide", "math.divide", "math.truediv"}, "Div");
  table.add(binary_function, {"Power", "math.pow"}, "Pow");
  table.add(binary_function, {"Maximum", "math.maximum"}, "Max");
  table.add(binary_function, {"Minimum", "math.minimum"}, "Min");
  table.add(add_n_function, {"math.add_n"});
  table.add(arctan2_function, {"Arctan2", "math.atan2"});
  table.add(on_floats<bias_add_function>, {"nn.bias_add"});
  table.add(clip_function, {"Clip", "clip_by_value"});
  table.add(divide_no_nan_function, {"DivideNoNan", "math.divide_no_nan"});
  table.add(floor_divide_function, {"FloorDivide", "compat.v1.floor_div", "math.floordiv"});
  table.add(remainder_function, {"Mod", "math.floormod"});
  table.add(squared_difference_function, {"math.squared_difference"});
  table.add(comparing_function, {"Equal", "math.equal"}, "Equal");
  table.add(comparing_function, {"Greater", "math.greater"}, "Greater");
  table.add(comparing_function, {"GreaterEqual", "math.greater_equal"}, "GreaterOrEqual");
  table.add(comparing_function, {"Less", "math.less"}, "Less");
  table.add(comparing_function, {"LessEqual", "math.less_equal"}, "LessOrEqual");
  table.add(comparing_function, {"NotEqual", "math.not_equal"}, "NotEqual");
  table.add(logical_function, {"LogicalAnd", "math.logical_and"}, "And");
  table.add(logical_function, {"LogicalNot", "math.logical_not"}, "Not");
  table.add(logical_function, {"LogicalOr", "math.logical_or"}, "Or");
  table.add(logical_function, {"LogicalXor", "math.logical_xor"}, "Xor");
  table.add(where_function, {"Where", "where"});
}

}  // namespace tercel
