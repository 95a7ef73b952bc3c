#include "formats/keras/optimization.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "formats/keras/files/python_json.h"
#include "tensor/access.h"

namespace tercel {
namespace {

using Json = nlohmann::json;

bool is_function_among(const Json& function, std::initializer_list<const char*> names) {
  const Json& name = function.is_object() ? json_member(function, "config") : function;
  return std::ranges::any_of(names, [&](const char* each) { return name == each; });
}

/// The places of the weights that have a mask.
std::vector<std::size_t> pruned_weights(const KerasLayer& layer) {
  const std::string& kind = layer.class_name;
  if (kind == "LSTM" || kind == "GRU" || kind == "SimpleRNN") return {0, 1};
  if (kind.starts_with("SeparableConv")) return {1};
  if (kind == "Dense" || kind == "Embedding" || kind.starts_with("Conv")) return {0};
  if (kind != "MultiHeadAttention") return {};
  if (layer.config.get_bool("use_bias", true)) return {0, 2, 4, 6};
  return {0, 1, 2, 3};
}

/// Keras applies a mask in each call, but training may have changed the weight since.
Tensor masked_weight(const Tensor& weight, const Tensor& mask) {
  std::vector<double> values = to_vector<double>(weight);
  const std::vector<double> factors = to_vector<double>(mask);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i];
  return vector_tensor(values).reshape(weight.shape()).cast(weight.type());
}

/// `added` has a mask and a threshold for each pruned weight, and then the step.
void apply_pruning(KerasLayer& layer, std::span<const Tensor> added) {
  for (const std::size_t place : pruned_weights(layer)) {
    if (place >= layer.weights.size() || layer.weights[place].shape() != added.front().shape())
      fail(ErrorCode::InvalidModel, "{} has a pruning mask that fits none of its weights", describe(layer));
    layer.weights[place] = masked_weight(layer.weights[place], added.front());
    added = added.subspan(2);
  }
}

/// The wrapper takes the kernel over from the layer, so a file may list it after the bias, or with the
/// wrapper.
void restore_kernel(KerasLayer& layer, std::span<const Tensor> taken_over) {
  std::vector<Tensor>& weights = layer.weights;
  const auto kernel = std::ranges::find_if(weights, [](const Tensor& each) { return each.rank() >= 2; });
  if (kernel != weights.end()) {
    std::rotate(weights.begin(), kernel, kernel + 1);
  } else if (!taken_over.empty()) {
    weights.insert(weights.begin(), taken_over.back());
  }
}

}  // namespace

bool is_pruning_wrapper(const KerasLayer& layer) { return layer.class_name == "PruneLowMagnitude"; }

bool is_quantizing_wrapper(const KerasLayer& layer) {
  return layer.class_name == "QuantizeWrapper" || layer.class_name == "QuantizeWrapperV2";
}

std::optional<QuantizedParts> quantized_parts(const KerasLayer& wrapper) {
  const Json& scheme = json_member(wrapper.config.json(), "quantize_config");
  const Json& kind = json_member(scheme, "class_name");
  const Json& settings = json_member(scheme, "config");
  const bool has_output = json_member(settings, "quantize_output") != false;
  if (kind == "NoOpQuantizeConfig") return QuantizedParts{};
  if (kind == "Default8BitOutputQuantizeConfig") return QuantizedParts{.output = has_output};
  if (kind == "Default8BitActivationQuantizeConfig") {
    const Json& function = json_member(wrapper.layers.front().config.json(), "activation");
    return QuantizedParts{.output =
                              has_output && is_function_among(function, {"relu", "relu6", "swish", "gelu"})};
  }
  if (kind != "Default8BitQuantizeConfig" && kind != "Default8BitConvQuantizeConfig" &&
      kind != "Default8BitConvTransposeQuantizeConfig")
    return std::nullopt;
  const Json& weights = json_member(settings, "weight_attrs");
  if (!weights.empty() && weights != Json::array({"kernel"}) && weights != Json::array({"depthwise_kernel"}))
    return std::nullopt;
  const Json& function = json_member(wrapper.config.json(), "activation");
  return QuantizedParts{!weights.empty(), is_function_among(function, {"softmax", "sigmoid", "tanh", "gelu"}),
                        is_function_among(function, {"linear", "relu", "swish", "gelu"}), has_output};
}

bool quantizes_kernel(const KerasLayer& wrapper) {
  return quantized_parts(wrapper).value_or(QuantizedParts()).kernel;
}

void lift_quantized_activation(KerasLayer& wrapper) {
  KerasLayer& inner = wrapper.layers.front();
  const Json& given = json_member(inner.config.json(), "activation");
  if (json_member(given, "class_name") != "QuantizeAwareActivation") return;
  Json outer_settings = wrapper.config.json();
  const Json& function = json_member(json_member(given, "config"), "activation");
  if (json_member(function, "class_name") != "NoOpActivation") outer_settings["activation"] = function;
  wrapper.config = KerasConfig(std::move(outer_settings));
  Json inner_settings = inner.config.json();
  inner_settings["activation"] = "linear";
  inner.config = KerasConfig(std::move(inner_settings));
}

int added_weight_count(const KerasLayer& wrapper) {
  if (is_pruning_wrapper(wrapper))
    return 1 + 2 * static_cast<int>(pruned_weights(wrapper.layers.front()).size());
  return 1 + 2 * quantized_parts(wrapper).value_or(QuantizedParts()).count();
}

void settle_wrapped_weights(KerasLayer& layer) {
  for (KerasLayer& inner : layer.layers) settle_wrapped_weights(inner);
  if (!is_optimizing_wrapper(layer)) return;
  // A .keras file has copies of some of the inner layer's weights in front.
  const std::vector<Tensor> stored = std::exchange(layer.weights, {});
  const auto count = static_cast<std::size_t>(added_weight_count(layer));
  KerasLayer& inner = layer.layers.front();
  if (stored.size() < count) {
    inner.weights.clear();
    return;
  }
  const std::span<const Tensor> added = std::span(stored).last(count);
  if (is_pruning_wrapper(layer)) {
    apply_pruning(inner, added);
    return;
  }
  if (quantizes_kernel(layer)) restore_kernel(inner, std::span(stored).first(stored.size() - count));
  // The first is the step.
  layer.weights.assign(added.begin() + 1, added.end());
}

}  // namespace tercel
