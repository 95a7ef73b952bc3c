#include <map>
#include <nlohmann/json.hpp>

#include "import/keras/layers/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

using ActivationRule = GraphValue (*)(GraphBuilder& graph, const GraphValue& x);

GraphValue clipped(GraphBuilder& graph, const GraphValue& x, double least, double most) {
  return graph.node("Clip", {x, graph.scalar("min", least), graph.scalar("max", most)});
}

GraphValue sloped(GraphBuilder& graph, std::string op_type, const GraphValue& x, double alpha) {
  return graph.node(std::move(op_type), {x}, {float_attribute("alpha", static_cast<float>(alpha))});
}

/// `x` where it is above `threshold`, and otherwise 0.
GraphValue thresholded(GraphBuilder& graph, const GraphValue& x, double threshold) {
  return sloped(graph, "ThresholdedRelu", x, threshold);
}

GraphValue shrunk(GraphBuilder& graph, const GraphValue& x, float bias) {
  return graph.node("Shrink", {x}, {float_attribute("lambd", 0.5F), float_attribute("bias", bias)});
}

GraphValue gated_linear_unit(GraphBuilder& graph, const GraphValue& x) {
  const int64_t size = x.size(-1);
  require(size % 2 == 0, "glu needs an even number of features, but has {}", size);
  const GraphValue gate = graph.node("Sigmoid", {graph.slice(x, {-1}, {size / 2}, {size})});
  return graph.node("Mul", {graph.slice(x, {-1}, {0}, {size / 2}), gate});
}

/// -softplus(-x), written so that it overflows in no engine.
GraphValue log_sigmoid_of(GraphBuilder& graph, const GraphValue& x) {
  const GraphValue tail = graph.node("Softplus", {graph.node("Neg", {graph.node("Abs", {x})})});
  return graph.node("Sub", {graph.node("Min", {x, graph.scalar("zero", 0)}), tail});
}

/// 0 up to -1, (x + 1)^2 / 4 up to 1, and then x.
GraphValue sparse_plus_of(GraphBuilder& graph, const GraphValue& x) {
  const GraphValue ramp = sloped(graph, "HardSigmoid", x, 0.5);
  const GraphValue excess = graph.node("Relu", {graph.node("Sub", {x, graph.scalar("one", 1)})});
  return graph.node("Add", {graph.node("Mul", {ramp, ramp}), excess});
}

/// What is subtracted is the greatest, over k, of (the sum of the k largest - 1) / k.
GraphValue sparsemax_of(GraphBuilder& graph, const GraphValue& input) {
  const GraphValue x = graph.plain(input);
  const GraphValue axis = graph.constant("axis", Tensor::constant<int64_t>({}, -1));
  const GraphValue sorted = graph.node("TopK", {x, graph.size_of(x, -1)}, {}, 2).front();
  const GraphValue ones = graph.node("Expand", {graph.scalar("one", 1), graph.size_of(x, -1)});
  const GraphValue sums = graph.node("Sub", {graph.node("CumSum", {sorted, axis}), graph.scalar("one", 1)});
  const GraphValue levels = graph.node("Div", {sums, graph.node("CumSum", {ones, axis})});
  return graph.node("Relu", {graph.node("Sub", {x, graph.reduce("ReduceMax", levels, {-1}, true)})});
}

/// The functions that are one operator with its default attributes. Celu equals Elu then, but lacks float64.
const std::map<std::string_view, std::string_view>& plain_activations() {
  static const std::map<std::string_view, std::string_view> table = {{"celu", "Elu"},
                                                                     {"elu", "Elu"},
                                                                     {"exponential", "Exp"},
                                                                     {"gelu", "Gelu"},
                                                                     {"hard_silu", "HardSwish"},
                                                                     {"mish", "Mish"},
                                                                     {"hard_swish", "HardSwish"},
                                                                     {"relu", "Relu"},
                                                                     {"selu", "Selu"},
                                                                     {"sigmoid", "Sigmoid"},
                                                                     {"softplus", "Softplus"},
                                                                     {"softsign", "Softsign"},
                                                                     {"tanh", "Tanh"}};
  return table;
}

const std::map<std::string_view, ActivationRule>& composed_activations() {
  using Value = const GraphValue&;
  const ActivationRule silu = [](GraphBuilder& g, Value x) {
    return g.node("Mul", {x, g.node("Sigmoid", {x})});
  };
  static const std::map<std::string_view, ActivationRule> table = {
      {"glu", gated_linear_unit},
      {"hard_shrink", [](GraphBuilder& g, Value x) { return shrunk(g, x, 0); }},
      {"hard_sigmoid", [](GraphBuilder& g, Value x) { return sloped(g, "HardSigmoid", x, 1.0 / 6); }},
      {"hard_tanh", [](GraphBuilder& g, Value x) { return clipped(g, x, -1, 1); }},
      {"leaky_relu", [](GraphBuilder& g, Value x) { return sloped(g, "LeakyRelu", x, 0.2); }},
      {"linear", [](GraphBuilder&, Value x) { return x; }},
      {"log_sigmoid", log_sigmoid_of},
      {"log_softmax", [](GraphBuilder& g, Value x) { return g.node("LogSoftmax", {g.plain(x)}); }},
      {"relu6", [](GraphBuilder& g, Value x) { return clipped(g, x, 0, 6); }},
      {"silu", silu},
      {"soft_shrink", [](GraphBuilder& g, Value x) { return shrunk(g, x, 0.5F); }},
      {"softmax", [](GraphBuilder& g, Value x) { return softmax_over(g, x, {-1}); }},
      {"sparse_plus", sparse_plus_of},
      {"sparse_sigmoid", [](GraphBuilder& g, Value x) { return sloped(g, "HardSigmoid", x, 0.5); }},
      {"sparsemax", sparsemax_of},
      {"squareplus", [](GraphBuilder& g, Value x) { return squareplus_of(g, x, 4); }},
      {"swish", silu},
      {"tanh_shrink", [](GraphBuilder& g, Value x) { return g.node("Sub", {x, g.node("Tanh", {x})}); }}};
  return table;
}

std::string function_field(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

GraphValue elu_layer(GraphBuilder& graph, const KerasConfig& config, const GraphValue& x) {
  return sloped(graph, "Elu", x, config.get_double("alpha", 1));
}

GraphValue leaky_relu_layer(GraphBuilder& graph, const KerasConfig& config, const GraphValue& x) {
  return sloped(graph, "LeakyRelu", x, config.get_double("negative_slope", config.get_double("alpha", 0.3)));
}

GraphValue relu_layer(GraphBuilder& graph, const KerasConfig& config, const GraphValue& x) {
  const double slope = config.get_double("negative_slope", 0);
  const double threshold = config.get_double("threshold", 0);
  const bool has_limit = config.has("max_value");
  if (slope != 0 && threshold == 0 && !has_limit) return sloped(graph, "LeakyRelu", x, slope);

  GraphValue y = threshold == 0 ? x : thresholded(graph, x, threshold);
  if (has_limit) y = clipped(graph, y, 0, config.get_double("max_value"));
  if (!has_limit && threshold == 0) y = graph.node("Relu", {y});
  if (slope == 0) return y;
  const GraphValue below =
      graph.node("Relu", {graph.combine("Sub", {graph.scalar("threshold", threshold), x})});
  return graph.node("Sub", {y, graph.node("Mul", {below, graph.scalar("negative_slope", slope)})});
}

bool is_keras_module(std::string_view module) {
  return module.starts_with("keras.") || module.starts_with("tf_keras.") || module.starts_with("tensorflow.");
}

using ActivationLayerRule = GraphValue (*)(GraphBuilder& graph, const KerasConfig& config,
                                           const GraphValue& x);

/// The rule for a layer that is given as in `activation=LeakyReLU(0.1)`, or null.
ActivationLayerRule layer_as_activation(const KerasConfig& config) {
  if (!config.has("activation")) return nullptr;
  const nlohmann::json& object = config.json()["activation"];
  const std::string module = function_field(object, "module");
  if (!object.contains("config") || !(module.empty() || is_keras_module(module))) return nullptr;
  const std::string name = function_field(object, "class_name");
  if (name == "LeakyReLU") return leaky_relu_layer;
  if (name == "ReLU") return relu_layer;
  return name == "ELU" ? elu_layer : nullptr;
}

/// A function that is not in `keras.activations` is saved with its module, and a layer with its settings.
std::string serialised_function_name(const nlohmann::json& function) {
  const std::string name = function_field(function, "config");
  if (name.empty()) {
    unsupported("its activation is a {} object; make that a layer of its own",
                function_field(function, "class_name"));
  }
  if (!is_keras_module(function_field(function, "module")) && !name.ends_with("softmax_v2"))
    unsupported("the activation '{}' is a custom function; use one of keras.activations", name);
  return name;
}

/// Without a slope, a ReLU gives integers for integers.
GraphValue exact_working_input(LayerCall& call) {
  GraphValue x = call.exact_input();
  call.graph.set_working_type(x.type);
  return x;
}

}  // namespace

std::string activation_name(const KerasConfig& config, std::string_view key, std::string_view fallback) {
  const bool is_object = config.has(key) && config.json().find(key)->is_object();
  std::string name =
      is_object ? serialised_function_name(*config.json().find(key)) : config.get_string(key, fallback);
  // TensorFlow's own names for tf.nn.softmax and tf.nn.log_softmax.
  if (name == "softmax_v2" || name == "log_softmax_v2") name.resize(name.size() - 3);
  if (!plain_activations().contains(name) && !composed_activations().contains(name)) {
    unsupported("the {} '{}' is not supported; use one of keras.activations", key, name);
  }
  return name;
}

GraphValue apply_activation(LayerCall& call, std::string_view name, const GraphValue& x) {
  if (name == "hard_sigmoid" && !call.version_at_least(3)) return sloped(call.graph, "HardSigmoid", x, 0.2);
  if (name == "sparsemax" && !call.version_at_least(3, 16)) {
    unsupported(
        "older releases of Keras compute sparsemax by another formula; save the model with Keras 3.16");
  }
  const auto plain = plain_activations().find(name);
  if (plain != plain_activations().end()) return call.graph.node(std::string(plain->second), {x});
  return composed_activations().at(name)(call.graph, x);
}

void check_activation(const KerasConfig& config) {
  if (config.has("activation") && !layer_as_activation(config)) activation_name(config, "activation");
}

GraphValue activated(LayerCall& call, const GraphValue& x) {
  if (const ActivationLayerRule rule = layer_as_activation(call.config)) {
    return rule(call.graph, KerasConfig(call.config.json()["activation"]["config"]), x);
  }
  return apply_activation(call, activation_name(call.config, "activation"), x);
}

GraphValue squareplus_of(GraphBuilder& graph, const GraphValue& x, double b) {
  const GraphValue root =
      graph.node("Sqrt", {graph.node("Add", {graph.node("Mul", {x, x}), graph.scalar("b", b)})});
  return graph.node("Mul", {graph.node("Add", {x, root}), graph.scalar("half", 0.5)});
}

GraphValue softmax_over(GraphBuilder& graph, const GraphValue& x, const Ints& axes) {
  if (axes.size() == 1) {
    // Along the last axis it usually ends the model, which needs Keras's layout anyway.
    const GraphValue input = resolve_axis(axes[0], x.rank()) == x.rank() - 1 ? graph.plain(x) : x;
    return graph.node("Softmax", {input}, {int_attribute("axis", input.stored_axis(axes[0]))});
  }
  const GraphValue powers =
      graph.node("Exp", {graph.node("Sub", {x, graph.reduce("ReduceMax", x, axes, true)})});
  return graph.node("Div", {powers, graph.reduce("ReduceSum", powers, axes, true)});
}

GraphValues convert_activation(LayerCall& call) {
  if (layer_as_activation(call.config)) {
    if (!is_float(call.raw_input().type))
      unsupported("it is given integers; make its activation a layer of its own");
    return {activated(call, call.input())};
  }
  const std::string name = activation_name(call.config, "activation");
  if (name == "linear") return {call.raw_input()};
  if (name != "relu" && name != "relu6") return {activated(call, call.input())};
  return {call.graph.cast(activated(call, exact_working_input(call)), call.raw_input().type)};
}

GraphValues convert_elu(LayerCall& call) { return {elu_layer(call.graph, call.config, call.input())}; }

GraphValues convert_leaky_relu(LayerCall& call) {
  return {leaky_relu_layer(call.graph, call.config, call.input())};
}

GraphValues convert_prelu(LayerCall& call) {
  const GraphValue x = call.input();
  const Tensor alpha = call.weight("alpha", Shape(x.rank() - 1, -1));
  return {call.graph.node("PRelu", {x, call.graph.constant_for(x, "alpha", alpha)})};
}

GraphValues convert_relu(LayerCall& call) {
  const DataType type = call.raw_input().type;
  const bool has_slope = call.config.get_double("negative_slope", 0) != 0;
  if (!is_float(type) &&
      (call.config.get_double("threshold", 0) != 0 || (has_slope && call.config.has("max_value"))))
    unsupported("its settings are not supported on {}; put a Rescaling(1) before it", type);
  if (has_slope) return {relu_layer(call.graph, call.config, call.input())};
  return {call.graph.cast(relu_layer(call.graph, call.config, exact_working_input(call)), type)};
}

GraphValues convert_softmax(LayerCall& call) {
  const GraphValue x = call.input();
  if (has_mask(x)) unsupported("a mask reaches it; use Activation('softmax'), which leaves the mask aside");
  const Ints axes = call.config.get_ints("axis");
  return {softmax_over(call.graph, x, axes.empty() ? Ints{-1} : axes)};
}

GraphValues convert_thresholded_relu(LayerCall& call) {
  if (!is_float(call.raw_input().type)) unsupported("it is given integers; put a Rescaling(1) before it");
  return {thresholded(call.graph, call.input(), call.config.get_double("theta", 1))};
}

}  // namespace tercel
