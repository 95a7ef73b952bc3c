#include "formats/keras/files/model_config.h"

#include <charconv>

#include "base/error.h"
#include "formats/keras/files/connections.h"
#include "formats/keras/files/python_json.h"
#include "formats/keras/optimization.h"

namespace tercel {
namespace {

using Json = nlohmann::json;

std::string text_member(const Json& object, std::string_view key) {
  const Json& value = json_member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

/// An .h5 file names no modules, but writes a registered class as "package>Class".
std::string qualified_keras_class(const Json& entry) {
  const std::string name = text_member(entry, "class_name");
  if (name.empty()) fail(ErrorCode::InvalidModel, "a layer has no 'class_name'");
  std::string registered = text_member(entry, "registered_name");
  if (registered.find('>') != std::string::npos) return registered;
  const std::string module = text_member(entry, "module");
  const std::string package = module.substr(0, module.find('.'));
  const bool is_built_in = package.empty() || package == "keras" || package == "tf_keras" ||
                           package == "keras_core" || package == "tensorflow" ||
                           package == "tensorflow_model_optimization";
  return is_built_in ? name : module + "." + name;
}

void refuse_altered_weights(const Json& config) {
  const Json& dtype = json_member(config, "dtype");
  const Json& policy = json_member(dtype, "config");
  const std::string name = dtype.is_string() ? dtype.get<std::string>() : text_member(policy, "name");
  if (name.find("_from_") != std::string::npos || policy.contains("source_name")) {
    fail(ErrorCode::Unsupported, "it is quantised; save the model before calling quantize()");
  }
  if (const Json& rank = json_member(config, "lora_rank"); rank.is_number() && rank != 0) {
    fail(ErrorCode::Unsupported,
         "it uses LoRA; call save_weights(), load them into the same model without LoRA, and save that");
  }
}

/// RNN(LSTMCell(...)) is an LSTM, and so on.
void absorb_recurrent_cell(KerasLayer& layer, Json& config) {
  const Json cell = json_member(config, "cell");
  const std::string kind = qualified_keras_class(cell);
  if (kind != "LSTMCell" && kind != "GRUCell" && kind != "SimpleRNNCell") return;
  layer.class_name = kind.substr(0, kind.rfind("Cell"));
  config.erase("cell");
  for (const auto& setting : json_member(cell, "config").items()) {
    if (!config.contains(setting.key())) config[setting.key()] = setting.value();
  }
}

/// The settings of the InputLayer that `first` implies, as the first layer of a Sequential.
Json implied_input_config(const KerasLayer& first) {
  if (first.inputs.size() == 1) return first.layers[first.inputs[0].layer].config.json();
  const Json& config = first.config.json();
  Json input = {{"batch_shape", json_member(config, "batch_input_shape")}};
  if (json_member(config, "dtype").is_string()) input["dtype"] = config["dtype"];
  return input;
}

void add_implied_input(KerasLayer& model, const Json& entry) {
  const KerasLayer& first = model.layers.front();
  if (first.class_name == "InputLayer") return;
  Json config = implied_input_config(first);
  Json& shape = config["batch_shape"];
  if (shape.is_null()) shape = json_member(json_member(entry, "config"), "build_input_shape");
  if (shape.is_null()) shape = json_member(json_member(entry, "build_config"), "input_shape");
  if (!shape.is_array() || shape.empty() || shape.front().is_structured()) return;
  model.layers.insert(
      model.layers.begin(),
      {.class_name = "InputLayer", .name = first.name + "_input", .config = KerasConfig(std::move(config))});
}

class KerasConfigReader {
 public:
  explicit KerasConfigReader(int major_version) : major_version_(major_version) {}

  KerasLayer read(const Json& entry) const {
    KerasLayer layer{.class_name = qualified_keras_class(entry),
                     .name = text_member(entry, "name"),
                     .saved_class = text_member(entry, "class_name")};
    const Json& config = json_member(entry, "config");
    if (layer.name.empty()) layer.name = text_member(config, "name");
    if (layer.class_name == "Sequential" || layer.class_name == "Functional" || layer.class_name == "Model") {
      read_model(layer, entry);
      return layer;
    }
    try {
      read_settings(layer, config.is_object() ? config : Json::object());
    } catch (const Error& error) {
      rethrow_in(fmt::format("layer '{}'", layer.name), error);
    }
    return layer;
  }

 private:
  void read_model(KerasLayer& model, const Json& entry) const {
    const bool is_sequential = model.class_name == "Sequential";
    const Json& config = json_member(entry, "config");
    const Json& entries = is_sequential && config.is_array() ? config : json_member(config, "layers");
    if (!entries.is_array() || entries.empty()) {
      fail(ErrorCode::InvalidModel, "the model '{}' lists no layers", model.name);
    }
    model.class_name = "Functional";
    Json settings{{"trainable", json_member(config, "trainable")}};
    // Of all models, only Keras 3's Sequential converts its inputs to its dtype.
    if (is_sequential && major_version_ >= 3) settings["dtype"] = json_member(config, "dtype");
    model.config = KerasConfig(std::move(settings));
    for (const Json& item : entries) model.layers.push_back(read(item));
    if (is_sequential) {
      add_implied_input(model, entry);
      connect_sequential(model);
    } else {
      connect_functional(model, config, major_version_);
    }
  }

  void read_settings(KerasLayer& layer, Json config) const {
    refuse_altered_weights(config);
    if (layer.class_name == "InputLayer" && config.contains("batch_input_shape")) {
      config["batch_shape"] = json_member(config, "batch_input_shape");
    }
    if (layer.class_name == "RNN") absorb_recurrent_cell(layer, config);
    if (layer.class_name == "TimeDistributed" || layer.class_name == "Bidirectional" ||
        is_optimizing_wrapper(layer)) {
      layer.layers.push_back(read(json_member(config, "layer")));
      if (layer.class_name == "Bidirectional") layer.layers.push_back(read_backward(layer.layers[0], config));
      config.erase("layer");
      config.erase("backward_layer");
    }
    layer.config = KerasConfig(std::move(config));
    if (is_quantizing_wrapper(layer)) lift_quantized_activation(layer);
  }

  KerasLayer read_backward(const KerasLayer& forward, const Json& config) const {
    if (!forward.layers.empty()) fail(ErrorCode::InvalidModel, "it should wrap a recurrent layer");
    if (const Json& given = json_member(config, "backward_layer"); !given.is_null()) return read(given);
    KerasLayer backward = forward;
    Json settings = forward.config.json();
    settings["go_backwards"] = !forward.config.get_bool("go_backwards", false);
    backward.name = "backward_" + forward.name;
    backward.config = KerasConfig(std::move(settings));
    return backward;
  }

  int major_version_;
};

void read_keras_version(std::string_view text, KerasModel& model) {
  const char* end = text.data() + text.size();
  const auto [dot, error] = std::from_chars(text.data(), end, model.major_version);
  if (error != std::errc() || dot == end ||
      std::from_chars(dot + 1, end, model.minor_version).ec != std::errc()) {
    fail(ErrorCode::InvalidModel, "expected a Keras version such as 3.1.0, but got '{}'", text);
  }
  if (model.major_version != 2 && model.major_version != 3) {
    fail(ErrorCode::Unsupported, "it is from Keras {}; load it in Keras 2 or 3, and save it again", text);
  }
}

}  // namespace

KerasModel parse_keras_config(std::string_view text, std::string_view version) {
  KerasModel model;
  read_keras_version(version, model);
  Json entry;
  try {
    entry = parse_python_json(text);
  } catch (const Error& error) {
    rethrow_in("the model's description", error);
  }
  model.root = KerasConfigReader(model.major_version).read(entry);
  if (model.root.class_name != "Functional") {
    fail(ErrorCode::Unsupported,
         "the model is of the class '{}', whose code is not in the file; build it as a Sequential or "
         "Functional model, or use model.export(path, format='onnx')",
         model.root.class_name);
  }
  if (model.root.inputs.empty()) {
    fail(ErrorCode::InvalidModel,
         "the model's input shape is not in the file; start the model with keras.Input");
  }
  return model;
}

}  // namespace tercel
