// Element-wise operators of several inputs.
#include <numeric>

#include "import/tflite/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

using BinaryFormula = std::function<GraphValue(const TfliteCall&, const GraphValue&, const GraphValue&)>;

TfliteConverter of_two_inputs(BinaryFormula formula) {
  return {[formula = std::move(formula)](TfliteCall& call) {
    const Ints order = call.common_order({0, 1});
    call.set_real(call.activated(formula(call, call.real(0, order), call.real(1, order))));
  }};
}

TfliteConverter of_two_inputs(const std::string& op_type) {
  return of_two_inputs([op_type](const TfliteCall& call, const GraphValue& a, const GraphValue& b) {
    return call.graph.combine(op_type, {a, b});
  });
}

/// It has the sign of the divisor.
GraphValue floor_mod_formula(const TfliteCall& call, const GraphValue& a, const GraphValue& b) {
  GraphBuilder& graph = call.graph;
  if (!is_float(a.type)) return graph.combine("Mod", {a, b});
  const bool a_leads = a.rank() >= b.rank();
  GraphValue rest = graph.node("Mod", {a, b}, {int_attribute("fmod", 1)});
  if (!a_leads) rest = {rest.name, rest.type, b.shape, b.order};
  const GraphValue is_opposite =
      graph.combine("Less", {graph.combine("Mul", {rest, graph.node("Sign", {b})}), call.scalar_like(a, 0)});
  return graph.combine("Where", {is_opposite, graph.combine("Add", {rest, b}), rest});
}

GraphValue floor_div_formula(const TfliteCall& call, const GraphValue& a, const GraphValue& b) {
  GraphBuilder& graph = call.graph;
  if (is_float(a.type)) return graph.node("Floor", {graph.combine("Div", {a, b})});
  return graph.combine("Div", {graph.combine("Sub", {a, floor_mod_formula(call, a, b)}), b});
}

GraphValue squared_difference(const TfliteCall& call, const GraphValue& a, const GraphValue& b) {
  const GraphValue difference = call.graph.combine("Sub", {a, b});
  return call.graph.node("Mul", {difference, difference});
}

GraphValue not_equal(const TfliteCall& call, const GraphValue& a, const GraphValue& b) {
  return call.graph.node("Not", {call.graph.combine("Equal", {a, b})});
}

void convert_add_n(TfliteCall& call) {
  std::vector<size_t> all(call.input_count());
  std::iota(all.begin(), all.end(), 0);
  const Ints order = call.common_order(all);
  GraphValue sum = call.real(0, order);
  for (size_t i = 1; i < all.size(); ++i) sum = call.graph.combine("Add", {sum, call.real(i, order)});
  call.set_real(sum);
}

void convert_select(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const Ints order = call.common_order({0, 1, 2});
  // In the first version, a vector chooses whole rows.
  const bool picks_rows = call.op.type == "SELECT" && call.input(0).rank() == 1;
  const GraphValue condition =
      picks_rows ? graph.unsqueeze(call.stored(0), axis_range(1, std::ssize(order))) : call.stored(0, order);
  const GraphValue a = call.real(1, order);
  const GraphValue b = call.real(2, order);
  if (a.type != DataType::Bool) return call.set_real(graph.combine("Where", {condition, a, b}));
  // ONNX Runtime's Where takes no booleans.
  call.set_real(graph.combine("Or", {graph.combine("And", {condition, a}),
                                     graph.combine("And", {graph.node("Not", {condition}), b})}));
}

}  // namespace

void add_tflite_arithmetic(TfliteTable& table) {
  for (const auto& [name, op_type] :
       std::initializer_list<std::pair<const char*, const char*>>{{"ADD", "Add"},
                                                                  {"SUB", "Sub"},
                                                                  {"MUL", "Mul"},
                                                                  {"DIV", "Div"},
                                                                  {"POW", "Pow"},
                                                                  {"MAXIMUM", "Max"},
                                                                  {"MINIMUM", "Min"},
                                                                  {"PRELU", "PRelu"},
                                                                  {"EQUAL", "Equal"},
                                                                  {"GREATER", "Greater"},
                                                                  {"GREATER_EQUAL", "GreaterOrEqual"},
                                                                  {"LESS", "Less"},
                                                                  {"LESS_EQUAL", "LessOrEqual"},
                                                                  {"LOGICAL_AND", "And"},
                                                                  {"LOGICAL_OR", "Or"}}) {
    table.builtin[name] = of_two_inputs(std::string(op_type));
  }
  table.builtin["FLOOR_DIV"] = of_two_inputs(floor_div_formula);
  table.builtin["FLOOR_MOD"] = of_two_inputs(floor_mod_formula);
  table.builtin["SQUARED_DIFFERENCE"] = of_two_inputs(squared_difference);
  table.builtin["NOT_EQUAL"] = of_two_inputs(not_equal);
  table.builtin["ADD_N"] = {convert_add_n};
  table.builtin["SELECT"] = table.builtin["SELECT_V2"] = {convert_select};
}

}  // namespace tercel
