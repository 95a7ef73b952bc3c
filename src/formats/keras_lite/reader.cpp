#include "formats/keras_lite/reader.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/arithmetic.h"
#include "base/ascii.h"
#include "base/text.h"
#include "formats/keras_lite/json_file.h"

namespace tercel {
namespace {

using nlohmann::json;
using LiteWords = std::vector<std::string>;

struct LiteClass {
  std::string name;
  /// Those that the format has, and then those of Keras that are honoured if someone has added them.
  LiteWords settings;
};

const std::vector<LiteClass>& lite_classes() {
  static const LiteWords pooling{"pool_size", "strides", "padding", "data_format"};
  static const LiteWords global{"keepdims", "data_format"};
  static const std::vector<LiteClass> classes{
      {"InputLayer", {}},
      {"Dense", {"units", "activation", "weights", "use_bias"}},
      {"Conv1D",
       {"kernel_size", "strides", "padding", "activation", "weights", "filters", "dilation_rate", "groups",
        "data_format", "use_bias"}},
      {"MaxPooling1D", pooling},
      {"AveragePooling1D", pooling},
      {"GlobalMaxPooling1D", global},
      {"GlobalAveragePooling1D", global},
      {"Reshape", {"target_shape"}},
      {"Flatten", {"data_format"}}};
  return classes;
}

bool is_among(const std::string& word, const LiteWords& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

const LiteClass& find_lite_class(const json& entry) {
  const auto name = entry.find("class_name");
  if (name == entry.end() || !name->is_string()) {
    fail(ErrorCode::InvalidModel, "expected an object with a 'class_name'");
  }
  LiteWords names;
  for (const LiteClass& known : lite_classes()) {
    if (*name == known.name) return known;
    names.push_back(known.name);
  }
  const auto& given = name->get_ref<const std::string&>();
  fail(ErrorCode::Unsupported, "the class '{}' is not one of keras-lite's: {}{}", given, join(names),
       suggestion(given, names));
}

/// Copying JSON recurses, so nothing nested is let through.
json shallow_setting(const std::string& key, const json& value) {
  const auto is_nested = [](const json& item) { return item.is_structured(); };
  if (value.is_object() || (value.is_array() && std::any_of(value.begin(), value.end(), is_nested))) {
    fail(ErrorCode::InvalidModel, "'{}' should be a plain value or a list of them", key);
  }
  return value;
}

/// An unknown key may change the answer, so it is refused.
json read_lite_settings(const json& entry, const LiteClass& known) {
  static const LiteWords elsewhere{"class_name", "batch_input_shape", "batch_shape",
                                   "name",       "trainable",         "dtype"};
  json settings = json::object();
  for (auto item = entry.begin(); item != entry.end(); ++item) {
    const std::string& key = item.key();
    if (is_among(key, elsewhere)) continue;
    if (!is_among(key, known.settings)) {
      fail(ErrorCode::Unsupported,
           "keras-lite has no setting '{}' for this class, and the boards would ignore it; remove it{}", key,
           suggestion(key, known.settings));
    }
    if (key != "weights") settings[key] = shallow_setting(key, *item);
  }
  return settings;
}

void append_lite_numbers(const json& list, std::string_view what, std::vector<float>& numbers) {
  if (!list.is_array() || list.empty()) fail(ErrorCode::InvalidModel, "{} should be a list of numbers", what);
  for (size_t i = 0; i < list.size(); ++i) {
    if (!list[i].is_number()) {
      fail(ErrorCode::InvalidModel, "item {} of {} should be a number, not {}", i + 1, what,
           list[i].type_name());
    }
    numbers.push_back(list[i].get<float>());
    if (!std::isfinite(numbers.back())) {
      fail(ErrorCode::InvalidModel, "item {} of {} is too large for a float32", i + 1, what);
    }
  }
}

Tensor read_lite_kernel(const json& rows) {
  if (!rows.is_array() || rows.empty()) fail(ErrorCode::InvalidModel, "the kernel should be a list of rows");
  std::vector<float> numbers;
  for (size_t i = 0; i < rows.size(); ++i) {
    append_lite_numbers(rows[i], fmt::format("row {} of the kernel", i + 1), numbers);
    if (rows[i].size() != rows[0].size()) {
      fail(ErrorCode::InvalidModel, "row {} of the kernel has {}, but row 1 has {}", i + 1,
           counted(std::ssize(rows[i]), "number"), rows[0].size());
    }
  }
  return {numbers, {std::ssize(rows), std::ssize(rows[0])}};
}

/// The kernel as a matrix, and the bias unless it is left out or given as the number 0.
std::vector<Tensor> read_lite_weights(const json& entry) {
  const auto weights = entry.find("weights");
  if (weights == entry.end() || !weights->is_array() || weights->empty() || weights->size() > 2) {
    fail(ErrorCode::InvalidModel, "'weights' should be a list of the kernel and the bias");
  }
  const Tensor kernel = read_lite_kernel(weights->front());
  if (weights->size() == 1 || weights->back() == 0) return {kernel};
  std::vector<float> bias;
  append_lite_numbers(weights->back(), "the bias", bias);
  if (std::ssize(bias) != kernel.shape()[1]) {
    fail(ErrorCode::InvalidModel, "the bias has {}, but the kernel has {}",
         counted(std::ssize(bias), "number"), counted(kernel.shape()[1], "column"));
  }
  return {kernel, Tensor(bias, {std::ssize(bias)})};
}

void check_lite_activation(const KerasConfig& config) {
  static const LiteWords known{"linear", "relu", "sigmoid", "softmax", "tanh"};
  const std::string activation = config.get_string("activation");
  if (is_among(activation, known)) return;
  fail(ErrorCode::Unsupported, "the activation '{}' is not one of keras-lite's: {}{}", activation,
       join(known),
       activation == "none" ? "; the Arduino kit writes 'none' for one that it cannot name"
                            : suggestion(activation, known));
}

/// Adds the weights of a Dense or a Conv1D, and the settings that they imply.
void read_weighted_layer(const json& entry, KerasLayer& layer, json& settings) {
  const KerasConfig given(settings);
  check_lite_activation(given);
  layer.weights = read_lite_weights(entry);
  const Shape matrix = layer.weights[0].shape();
  const bool has_bias = layer.weights.size() == 2;
  if (has_bias && !given.get_bool("use_bias", true)) {
    fail(ErrorCode::InvalidModel, "'use_bias' is false, but there is a bias");
  }
  const std::string width = layer.class_name == "Dense" ? "units" : "filters";
  if (given.get_int(width, matrix[1]) != matrix[1]) {
    fail(ErrorCode::InvalidModel, "'{}' is {}, but the kernel has {}", width, given.get_int(width),
         counted(matrix[1], "column"));
  }
  settings[width] = matrix[1];
  settings["use_bias"] = has_bias;
  if (layer.class_name == "Dense") return;

  const std::vector<int64_t> taps = given.get_ints("kernel_size");
  if (taps.size() != 1 || taps[0] < 1 || matrix[0] % taps[0] != 0) {
    fail(ErrorCode::InvalidModel, "'kernel_size' should be a number that divides the kernel's {}",
         counted(matrix[0], "row"));
  }
  layer.weights[0] = layer.weights[0].reshape({taps[0], matrix[0] / taps[0], matrix[1]});
}

/// Named like "dense_3", by its place in the file.
KerasLayer read_lite_layer(const json& entry, size_t number) {
  KerasLayer layer;
  try {
    const LiteClass& known = find_lite_class(entry);
    layer.class_name = known.name;
    layer.name = fmt::format("{}_{}", in_lower_case(known.name), number);
    json settings = read_lite_settings(entry, known);
    if (is_among("weights", known.settings)) read_weighted_layer(entry, layer, settings);
    layer.config = KerasConfig(std::move(settings));
  } catch (const Error& error) {
    rethrow_in(layer.name.empty() ? fmt::format("layer {}", number) : describe(layer), error);
  }
  return layer;
}

/// The batch placeholder is null or 0, and the boards take any number of rows whatever it is.
KerasLayer read_lite_input(const json& first) {
  const std::string key = first.contains("batch_shape") ? "batch_shape" : "batch_input_shape";
  json shape = first.contains(key) ? shallow_setting(key, first[key]) : json();
  const auto is_size = [](const json& size) { return size.is_null() || (size.is_number() && size >= 1); };
  if (!shape.is_array() || shape.size() < 2 || !std::all_of(shape.begin() + 1, shape.end(), is_size)) {
    fail(ErrorCode::InvalidModel,
         "the first layer needs a 'batch_input_shape' such as [null, 6]: the batch, then the sizes of a "
         "sample");
  }
  shape[0] = nullptr;
  return {.class_name = "InputLayer",
          .name = "input",
          .config = KerasConfig(json{{"batch_shape", shape}, {"dtype", "float32"}}),
          .calls = {KerasCall()}};
}

KerasModel read_lite_layers(const json& entries) {
  KerasLayer root{.class_name = "Functional", .name = "keras_lite", .layers = {KerasLayer()}};
  for (size_t i = 0; i < entries.size(); ++i) {
    KerasLayer layer = read_lite_layer(entries[i], i + 1);
    if (layer.class_name == "InputLayer") continue;
    layer.calls = {{.inputs = {{.tensor = {.layer = root.layers.size() - 1}}}}};
    root.layers.push_back(std::move(layer));
  }
  root.layers[0] = read_lite_input(entries[0]);
  if (root.layers.size() == 1) fail(ErrorCode::InvalidModel, "the model has no layer besides its input");
  root.inputs = {{.layer = 0}};
  root.outputs = {{.layer = root.layers.size() - 1}};
  return {.root = std::move(root)};
}

const json& find_lite_layers(const json& file) {
  if (file.contains("modelTopology") || file.contains("weightsManifest")) {
    fail(ErrorCode::Unsupported,
         "the file is a TensorFlow.js model; use the .keras or .h5 file that it came from");
  }
  if (file.contains("class_name") && file.contains("config")) {
    fail(ErrorCode::InvalidModel,
         "the file is a Keras architecture without weights, as to_json() writes; save the whole model with "
         "model.save('model.keras')");
  }
  const auto layers = file.find("layers");
  if (layers == file.end() || !layers->is_array() || layers->empty()) {
    fail(ErrorCode::InvalidModel,
         "the file is JSON, but has no list of 'layers' as a keras-lite model does; look for a file that "
         "ends in .onnx, .keras or .h5");
  }
  return *layers;
}

/// A single 0 means that the step is not used, and `neutral` changes nothing.
std::vector<double> read_lite_constant(const json& file, const std::string& key, double neutral) {
  if (!file.contains(key) || file[key] == 0 || file[key] == neutral) return {};
  const json value = shallow_setting(key, file[key]);
  // The Arduino kit writes NaN as null.
  if (value.empty()) fail(ErrorCode::InvalidModel, "'{}' has no number; give it one, or 0 for none", key);
  std::vector<double> numbers;
  for (const json& item : value) {
    if (!item.is_number()) fail(ErrorCode::InvalidModel, "'{}' should be a number or a list of numbers", key);
    numbers.push_back(item.get<double>());
  }
  return numbers;
}

Normalization read_lite_normalization(const json& file) {
  for (const auto& [wrong, right] : {std::pair{"std", "sd"}, std::pair{"scale", "labelMaxAbs"}}) {
    if (file.contains(wrong))
      fail(ErrorCode::InvalidModel, "keras-lite calls '{}' '{}'; rename it", wrong, right);
  }
  return {read_lite_constant(file, "mean", 0), read_lite_constant(file, "sd", 1),
          read_lite_constant(file, "labelMaxAbs", 1)};
}

LiteWords read_lite_labels(const json& file) {
  LiteWords labels;
  if (!file.contains("labels")) return labels;
  for (const json& label : file["labels"]) {
    // An object would be read in the order of its keys, which puts "10" before "2".
    if (!label.is_string() || !file["labels"].is_array())
      fail(ErrorCode::InvalidModel, "'labels' should be a list of names");
    labels.push_back(label.get<std::string>());
  }
  return labels;
}

}  // namespace

KerasLiteFile read_keras_lite(std::span<const std::byte> bytes, const std::string& name) {
  const json file = parse_json_file(bytes, name);
  try {
    return {read_lite_layers(find_lite_layers(file)), read_lite_normalization(file), read_lite_labels(file)};
  } catch (const Error& error) {
    rethrow_in_source({.name = name}, error);
  }
}

}  // namespace tercel
