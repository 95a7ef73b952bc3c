#include "import/tflite/products.h"

#include <cfloat>

#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

struct DynamicSteps {
  /// The data over its scale, plus the zero point. It is not yet rounded.
  GraphValue steps;
  GraphValue scale;
  GraphValue zero_point;
};

DynamicSteps dynamic_steps(GraphBuilder& graph, const GraphValue& x, const Ints& axes, bool is_asymmetric) {
  const auto with = [&](const char* op_type, const GraphValue& a, double b) {
    return graph.node(op_type, {a, graph.scalar("number", b)});
  };
  const GraphValue lowest = with("Min", graph.reduce("ReduceMin", x, axes, true), 0);
  const GraphValue highest = with("Max", graph.reduce("ReduceMax", x, axes, true), 0);
  const GraphValue range = is_asymmetric ? graph.node("Sub", {highest, lowest})
                                         : graph.node("Max", {highest, graph.node("Neg", {lowest})});
  const GraphValue scale = with("Max", with("Div", range, is_asymmetric ? 255 : 127), FLT_MIN);
  const GraphValue steps = graph.node("Div", {x, scale});
  if (!is_asymmetric) return {steps, scale};
  const GraphValue zero_point = graph.node(
      "Round", {graph.node("Sub", {graph.scalar("number", -128), graph.node("Div", {lowest, scale})})});
  return {graph.node("Add", {steps, zero_point}), scale, zero_point};
}

GraphValue rounded_to_int8(GraphBuilder& graph, const GraphValue& steps) {
  const Quantization whole_numbers{.type = DataType::UInt8, .scales = {1}, .zero_points = {128}};
  return dequantized(graph, quantized(graph, steps, whole_numbers), whole_numbers);
}

}  // namespace

GraphValue bias_of(const TfliteCall& call, size_t i, size_t data, size_t weights) {
  if (!call.has_input(i)) return {};
  TfliteValue bias = call.input(i);
  require(bias.rank() == 1, "its bias must be a vector, but has the shape {}", list_text(bias.shape()));
  const std::optional<Quantization>& left = call.input(data).quantization;
  const std::optional<Quantization>& right = call.input(weights).quantization;
  if (is_integer(bias.type()) && left && right) {
    Quantization how{
        .type = bias.type(), .scales = right->scales, .zero_points = std::vector(right->scales.size(), 0)};
    for (float& scale : how.scales) scale *= left->scales.front();
    if (right->axis) {
      require(bias.shape().front().is(std::ssize(how.scales)),
              "its bias has the shape {}, but its weights have {} scales", list_text(bias.shape()),
              how.scales.size());
      how.axis = 0;
    }
    bias.quantization = std::move(how);
  }
  return bias.as_real(call.graph, "bias");
}

bool is_dynamic_range(const TfliteCall& call, size_t data, size_t weights) {
  const TfliteValue& stored = call.input(weights);
  return call.input(data).type() == DataType::Float32 && stored.type() == DataType::Int8 &&
         stored.quantization && stored.constant;
}

// Each row has a scale and a zero point of its own, which no integer operator takes. So the row is divided by
// its scale first, and the product gets whole numbers with a constant scale of 1.
GraphValue dynamic_range_product(const TfliteCall& call, const GraphValue& x, const DynamicRange& how,
                                 FunctionRef<GraphValue(const GraphValue&)> product) {
  GraphBuilder& graph = call.graph;
  const auto [steps, scale, zero_point] = dynamic_steps(graph, x, how.axes, how.is_asymmetric);
  GraphValue sums = product(rounded_to_int8(graph, steps));
  if (how.is_asymmetric)
    sums = graph.node(
        "Sub", {sums, graph.node("Mul", {zero_point, graph.constant("weight_sums", how.weight_sums())})});
  return graph.node("Mul", {sums, scale});
}

GraphValue dynamically_rounded(GraphBuilder& graph, const GraphValue& x, const Ints& axes) {
  const auto [steps, scale, zero_point] = dynamic_steps(graph, x, axes, true);
  return graph.node("Mul", {graph.node("Sub", {rounded_to_int8(graph, steps), zero_point}), scale});
}

Tensor sums_along(const TfliteValue& weights, int64_t kept_axis) {
  const Tensor reals = weights.real_contents();
  const AxisSplit split = split_at_axis(reals.shape(), kept_axis);
  std::vector<double> sums(split.length);
  const std::span<const float> values = reals.values<float>();
  for (size_t i = 0; i < values.size(); ++i) sums[i / split.inner % split.length] += values[i];
  return vector_tensor(sums).cast(DataType::Float32);
}

}  // namespace tercel
