#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "import/keras/layers/table.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// The setting `axis`, counted from the front and sorted.
Ints normalized_axes(const LayerCall& call, const GraphValue& x, const Ints& fallback = {-1}) {
  Ints axes = call.config.has("axis") ? call.config.get_ints("axis") : fallback;
  for (int64_t& axis : axes) axis = resolve_axis(axis, x.rank());
  std::sort(axes.begin(), axes.end());
  require(std::adjacent_find(axes.begin(), axes.end()) == axes.end(), "'axis' names an axis twice");
  require(!axes.empty() || fallback.empty(), "'axis' names no axis");
  return axes;
}

Shape sizes_along(const GraphValue& x, const Ints& axes) {
  Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(x.size(axis));
  return sizes;
}

/// `tensor`, whose axes are the last of `axes`, at the rank of `x`.
Tensor spread_along(const GraphValue& x, const Ints& axes, const Tensor& tensor) {
  require(tensor.rank() <= std::ssize(axes), "a statistic of the shape {} has more axes than 'axis' names",
          list_text(IntSpan(tensor.shape())));
  Shape shape(x.rank(), 1);
  for (int64_t i = 1; i <= tensor.rank(); ++i) shape[axes.end()[-i]] = tensor.shape().end()[-i];
  return tensor.reshape(shape);
}

Tensor or_filled(const LayerCall& call, const Tensor& weight, const Shape& shape, float value) {
  if (weight.size() > 0) return weight;
  // No weight in the file vouches for this size.
  constexpr int64_t kMostElements = int64_t{1} << 26;
  require(element_count(shape) <= kMostElements, "it normalises over {} elements, which is too many",
          element_count(shape));
  return Tensor::constant(shape, value).cast(call.types.working);
}

/// The input of a LayerNormalization or a GroupNormalization.
GraphValue normalized_input(LayerCall& call) {
  if (const DataType type = call.raw_input().type; call.version_at_least(3) && !is_float(type))
    unsupported("Keras 3 cuts its weights or results to {}; put a Rescaling(1) before it", type);
  return call.input();
}

Attribute epsilon_attribute(const LayerCall& call) {
  return float_attribute("epsilon", static_cast<float>(call.config.get_double("epsilon", 1e-3)));
}

bool is_all(const Tensor& tensor, double number) {
  const Tensor wide = tensor.cast(DataType::Float64);
  const std::span<const double> values = wide.values<double>();
  return std::all_of(values.begin(), values.end(), [&](double value) { return value == number; });
}

bool has_python_float(const nlohmann::json& value) {
  return value.is_array() ? std::any_of(value.begin(), value.end(), has_python_float)
                          : value.is_number_float();
}

/// Keras's `rms_scaling` divides by the standard deviation, but leaves the mean in.
GraphValue scaled_by_deviation(LayerCall& call, const GraphValue& x, const Ints& axes) {
  GraphBuilder& graph = call.graph;
  const Tensor gamma = spread_along(x, axes, call.weight("gamma", sizes_along(x, axes)));
  const GraphValue centred = graph.node("Sub", {x, graph.reduce("ReduceMean", x, axes, true)});
  const GraphValue variance = graph.reduce("ReduceMean", graph.node("Mul", {centred, centred}), axes, true);
  const GraphValue epsilon = graph.scalar("epsilon", call.config.get_double("epsilon", 1e-3));
  const GraphValue y = graph.node("Div", {x, graph.node("Sqrt", {graph.node("Add", {variance, epsilon})})});
  return graph.node("Mul", {y, graph.constant_for(y, "gamma", gamma)});
}

}  // namespace

Tensor array_setting(const LayerCall& call, const std::string& key, double fallback) {
  const KerasConfig& config = call.config;
  if (!config.has(key)) return scalar_tensor(fallback);
  // Keras wraps the nested lists in an object if they were an array or a tensor.
  const nlohmann::json* value = &config.json().at(key);
  const bool is_wrapped = value->is_object() && value->contains("config");
  const KerasConfig holder = is_wrapped ? KerasConfig(value->at("config")) : config;
  const std::string member = is_wrapped ? "value" : key;
  const std::vector<double> numbers = holder.get_doubles(member);
  require(!numbers.empty(), "'{}' holds no numbers", key);
  // Python's floats become float32 first, whatever the layer's type, unless they pass through NumPy.
  const bool uses_numpy = call.layer.class_name == "Normalization" && !call.version_at_least(3);
  const DataType type = has_python_float(*value) && !uses_numpy ? DataType::Float32 : DataType::Float64;
  Shape shape;
  for (value = &holder.json().at(member); value->is_array(); value = &value->front()) {
    require(!value->empty(), "'{}' has an empty row", key);
    shape.push_back(std::ssize(*value));
  }
  return Tensor(numbers, shape).cast(type).cast(DataType::Float64);
}

GraphValue scaled_and_shifted(GraphBuilder& graph, GraphValue x, const Tensor& scale, const Tensor& offset) {
  if (!is_all(scale, 1)) x = graph.node("Mul", {x, graph.constant_for(x, "scale", scale)});
  if (!is_all(offset, 0)) x = graph.node("Add", {x, graph.constant_for(x, "offset", offset)});
  return x;
}

GraphValue unit_length(GraphBuilder& graph, const GraphValue& x, const Ints& axes, double least_square) {
  const GraphValue square = graph.reduce("ReduceSumSquare", x, axes, true);
  return graph.node(
      "Div", {x, graph.node("Sqrt", {graph.node("Max", {square, graph.scalar("epsilon", least_square)})})});
}

GraphValues convert_batch_normalization(LayerCall& call) {
  if (call.config.has("virtual_batch_size"))
    unsupported("virtual_batch_size is not supported; rebuild it without");
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  const Ints axes = normalized_axes(call, x);
  Shape spread(x.rank(), 1);
  for (const int64_t axis : axes) spread[axis] = x.size(axis);
  const Shape shape = axes.size() == 1 ? sizes_along(x, axes) : spread;
  const Tensor gamma = call.weight_if("scale", "gamma", shape);
  const Tensor beta = call.weight_if("center", "beta", shape);
  const Tensor mean = call.weight("moving mean", shape);
  const Tensor variance = call.weight("moving variance", shape);
  if (call.config.get_bool("renorm", false)) call.skip_other_weights();

  if (axes.size() == 1 && x.stored_axis(axes[0]) == 1) {
    const GraphValues inputs{x, graph.constant("gamma", or_filled(call, gamma, shape, 1)),
                             graph.constant("beta", or_filled(call, beta, shape, 0)),
                             graph.constant("moving_mean", mean),
                             graph.constant("moving_variance", variance)};
    return {graph.node("BatchNormalization", inputs, {epsilon_attribute(call)})};
  }
  // ONNX's operator knows only axis 1, and a product and a sum cost less than two Transposes.
  const double epsilon = call.config.get_double("epsilon", 1e-3);
  std::vector<double> scale = to_vector<double>(or_filled(call, gamma, shape, 1));
  std::vector<double> offset = to_vector<double>(or_filled(call, beta, shape, 0));
  const std::vector<double> means = to_vector<double>(mean);
  const std::vector<double> variances = to_vector<double>(variance);
  for (size_t i = 0; i < scale.size(); ++i) {
    scale[i] /= std::sqrt(variances[i] + epsilon);
    offset[i] -= means[i] * scale[i];
  }
  return {
      scaled_and_shifted(graph, x, Tensor(scale, spread).cast(x.type), Tensor(offset, spread).cast(x.type))};
}

GraphValues convert_layer_normalization(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = normalized_input(call);
  const Ints axes = normalized_axes(call, x);
  if (call.config.get_bool("rms_scaling", false)) return {scaled_by_deviation(call, x, axes)};
  const Shape shape = sizes_along(x, axes);
  const Tensor gamma = call.weight_if("scale", "gamma", shape);
  const Tensor beta = call.weight_if("center", "beta", shape);

  Ints order = x.order;
  std::erase_if(order, [&](int64_t axis) { return std::binary_search(axes.begin(), axes.end(), axis); });
  order.insert(order.end(), axes.begin(), axes.end());
  const GraphValues inputs{graph.arranged(x, order),
                           graph.constant("gamma", or_filled(call, gamma, shape, 1)),
                           beta.size() > 0 ? graph.constant("beta", beta) : GraphValue()};
  return {graph.node("LayerNormalization", inputs,
                     {int_attribute("axis", -std::ssize(axes)), epsilon_attribute(call)})};
}

GraphValues convert_group_normalization(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = normalized_input(call);
  if (has_mask(x)) unsupported("a mask reaches it, which is not supported; use LayerNormalization");
  const int64_t axis = resolve_axis(call.config.get_int("axis", -1), x.rank());
  require(axis > 0, "its axis cannot be the batch");
  const Shape shape{x.size(axis)};
  const int64_t groups = call.config.get_int("groups", 32);
  const Tensor gamma = call.weight_if("scale", "gamma", shape);
  const Tensor beta = call.weight_if("center", "beta", shape);

  Ints order = axis_range(0, x.rank());
  std::rotate(order.begin() + 1, order.begin() + axis, order.begin() + axis + 1);
  const GraphValues inputs{graph.arranged(x, order),
                           graph.constant("gamma", or_filled(call, gamma, shape, 1)),
                           graph.constant("beta", or_filled(call, beta, shape, 0))};
  return {
      graph.node("GroupNormalization", inputs,
                 {int_attribute("num_groups", groups == -1 ? shape[0] : groups), epsilon_attribute(call)})};
}

GraphValues convert_unit_normalization(LayerCall& call) {
  const GraphValue x = call.input();
  return {unit_length(call.graph, x, normalized_axes(call, x), call.version_at_least(3, 16) ? 1e-24 : 1e-12)};
}

GraphValues convert_normalization(LayerCall& call) {
  constexpr double kLeastDeviation = 1e-7;
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.input();
  const Ints axes = normalized_axes(call, x, {});
  const bool is_given = call.config.has("mean");
  const auto statistic = [&](const std::string& name) {
    const Tensor given = is_given ? array_setting(call, name, 1) : call.weight(name, sizes_along(x, axes));
    return spread_along(x, axes, given.cast(call.types.result).cast(x.type));
  };
  const Tensor mean = statistic("mean");
  Tensor deviation = statistic("variance").cast(DataType::Float64).clone();
  // The count of the rows that it was adapted to.
  call.skip_other_weights();
  for (double& value : deviation.mutable_values<double>())
    value = std::max(std::sqrt(value), kLeastDeviation);
  deviation = deviation.cast(x.type);

  if (call.config.get_bool("invert", false)) return {scaled_and_shifted(graph, x, deviation, mean)};
  const GraphValue centred = graph.node("Sub", {x, graph.constant_for(x, "mean", mean)});
  return {graph.node("Div", {centred, graph.constant_for(x, "deviation", deviation)})};
}

GraphValues convert_rms_normalization(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = normalized_input(call);
  const Ints axes = normalized_axes(call, x);
  // Keras lines the scale up with the last axes, whichever it normalises.
  const Tensor scale = call.weight("scale", Shape(axes.size(), -1));
  const GraphValue square = graph.reduce("ReduceMean", graph.node("Mul", {x, x}), axes, true);
  const GraphValue epsilon = graph.scalar("epsilon", call.config.get_double("epsilon", kKerasEpsilon));
  const GraphValue y = graph.node("Div", {x, graph.node("Sqrt", {graph.node("Add", {square, epsilon})})});
  return {graph.node("Mul", {y, graph.constant_for(y, "scale", scale)})};
}

}  // namespace tercel
