#include "import/keras_lite/board_layer.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "import/keras/layers/table.h"
#include "import/keras/types.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool is_window_pool(std::string_view name) { return is_any_of(name, {"MaxPooling1D", "AveragePooling1D"}); }
bool is_global_pool(std::string_view name) {
  return is_any_of(name, {"GlobalMaxPooling1D", "GlobalAveragePooling1D"});
}

int64_t single_board_setting(const KerasConfig& config, std::string_view key, int64_t fallback) {
  const std::vector<int64_t> values = config.get_ints(key);
  if (values.empty()) return fallback;
  if (values.size() > 1 || values[0] < 1)
    fail(ErrorCode::InvalidModel, "'{}' should be one positive number", key);
  return values[0];
}

/// One that cannot be imported still gets a name, so that the refusal lists keras-lite's own activations.
std::string named_board_activation(const KerasLayer& layer) {
  if (layer.class_name == "ReLU") return "relu";
  if (layer.class_name == "Softmax") return "softmax";
  if (!layer.config.has("activation")) return "linear";
  try {
    return activation_name(layer.config, "activation");
  } catch (const Error&) {
    const nlohmann::json& activation = layer.config.json()["activation"];
    return activation.is_string() ? activation.get<std::string>() : "custom";
  }
}

void add_activation_reasons(const KerasLayer& layer, std::vector<std::string>& reasons) {
  const std::string activation = named_board_activation(layer);
  if (!is_any_of(activation, {"linear", "relu", "sigmoid", "softmax"})) {
    reasons.push_back(fmt::format("the activation '{}' is not linear, relu, sigmoid or softmax", activation));
  } else if (activation == "softmax" && layer.class_name == "Conv1D") {
    reasons.emplace_back("a convolution cannot have the activation 'softmax'");
  }
  if (layer.class_name != "ReLU") return;
  if (layer.config.has("max_value")) reasons.emplace_back("a ReLU cannot have a max_value");
  for (const std::string_view key : {"negative_slope", "threshold"}) {
    if (layer.config.get_double(key, 0) != 0) reasons.push_back(fmt::format("a ReLU cannot have a {}", key));
  }
}

void add_window_reasons(const KerasLayer& layer, std::vector<std::string>& reasons) {
  const KerasConfig& config = layer.config;
  for (const std::string_view key : {"dilation_rate", "groups"}) {
    const int64_t value = single_board_setting(config, key, 1);
    if (value != 1) reasons.push_back(fmt::format("{} is {}, but can only be 1", key, value));
  }
  const std::string padding = config.get_string("padding", "valid");
  if (padding != "valid" && (layer.class_name != "Conv1D" || !is_any_of(padding, {"same", "causal"}))) {
    reasons.push_back(fmt::format("padding is '{}', but can only be 'valid'", padding));
  }
  if (config.get_string("data_format", "channels_last") != "channels_last") {
    reasons.emplace_back("data_format can only be 'channels_last'");
  }
  if (config.get_bool("keepdims", false)) reasons.emplace_back("keepdims can only be False");
}

std::vector<double> board_weights_of_shape(const KerasLayer& layer, size_t index, const Shape& shape) {
  if (index >= layer.weights.size()) fail(ErrorCode::InvalidModel, "some of its weights are missing");
  const Tensor& weight = layer.weights[index];
  if (weight.shape() != shape) {
    fail(ErrorCode::InvalidModel, "expected weights of the shape {}, but got {}", list_text(shape),
         list_text(weight.shape()));
  }
  const Tensor wide = weight.cast(DataType::Float64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

void add_weight_reasons(const KerasLayer& layer, std::vector<std::string>& reasons) {
  for (const Tensor& weight : layer.weights) {
    if (!is_float(weight.type())) return (void)reasons.emplace_back("its weights are quantized");
    const Tensor narrow = weight.cast(DataType::Float32);
    const std::span<const float> values = narrow.values<float>();
    if (!std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); })) {
      reasons.emplace_back("a weight is NaN or infinite, as after a training run that diverged");
      return;
    }
  }
}

void require_last_axis(const KerasLayer& layer, const Shape& input) {
  const std::vector<int64_t> axes = layer.config.get_ints("axis");
  if (axes.empty() || axes == Shape{-1} || axes == Shape{std::ssize(input)}) return;
  fail(ErrorCode::Unsupported, "axis is {}, but can only be the last", list_text(axes));
}

void require_sequence(const Shape& input) {
  if (input.size() == 2) return;
  fail(ErrorCode::InvalidModel, "expected samples of [time, channel], but got {}", list_text(input));
}

int64_t board_sample_size(const Shape& shape) {
  return std::find(shape.begin(), shape.end(), -1) == shape.end() ? element_count(shape) : -1;
}

Shape reshaped_board_sample(const Shape& input, Shape target) {
  const int64_t size = board_sample_size(input);
  const auto open = std::find(target.begin(), target.end(), -1);
  if (size < 0 || open == target.end()) return target;
  *open = 1;
  *open = size / std::max<int64_t>(element_count(target), 1);
  return target;
}

void slide_board_window(BoardLayer& board) {
  require_sequence(board.input);
  const int64_t length = board.input[0];
  if (length < 0) return;
  const int64_t starts = board.padding == "valid" ? length - board.window + 1 : length;
  if (starts < 1) fail(ErrorCode::InvalidModel, "its window of {} is longer than its input", board.window);
  board.output[0] = ceil_div(starts, board.stride);
}

void take_board_weights(const KerasLayer& layer, BoardLayer& board) {
  const bool is_dense = layer.class_name == "Dense";
  const int64_t columns = single_board_setting(layer.config, is_dense ? "units" : "filters", 1);
  Shape shape{board.input.back(), columns};
  if (!is_dense) shape.insert(shape.begin(), board.window);
  const bool has_bias = layer.config.get_bool("use_bias", true);
  if (layer.weights.size() > (has_bias ? 2U : 1U)) {
    fail(ErrorCode::Unsupported, "it has weights besides a kernel and a bias");
  }
  board.kernel = board_weights_of_shape(layer, 0, shape);
  board.bias = has_bias ? board_weights_of_shape(layer, 1, {columns}) : std::vector<double>(columns);
  board.activation = named_board_activation(layer);
  board.output.back() = columns;
}

ChannelMap map_of_batch_norm(const KerasLayer& layer, const Shape& input) {
  size_t next = 0;
  const auto take = [&](bool present) {
    return present ? board_weights_of_shape(layer, next++, {input.back()}) : std::vector<double>();
  };
  const std::vector<double> gamma = take(layer.config.get_bool("scale", true));
  const std::vector<double> beta = take(layer.config.get_bool("center", true));
  const std::vector<double> mean = take(true);
  const std::vector<double> variance = take(true);
  if (mean.empty()) fail(ErrorCode::InvalidModel, "it has no channels");
  const double epsilon = layer.config.get_double("epsilon", 1e-3);
  ChannelMap map;
  for (size_t i = 0; i < mean.size(); ++i) {
    map.scale.push_back((gamma.empty() ? 1 : gamma[i]) / std::sqrt(variance[i] + epsilon));
    map.shift.push_back((beta.empty() ? 0 : beta[i]) - mean[i] * map.scale[i]);
  }
  return map;
}

std::vector<double> channel_setting(const KerasLayer& layer, const std::string& key, double fallback) {
  if (!layer.config.has(key)) return {fallback};
  const std::vector<double> numbers = layer.config.get_doubles(key);
  const nlohmann::json* row = &layer.config.json()[key];
  while (row->is_array() && !row->empty() && row->front().is_array()) row = &row->front();
  if (row->size() != numbers.size())
    fail(ErrorCode::Unsupported, "'{}' can only vary along the last axis", key);
  return numbers;
}

/// Each is one number, or one for each channel.
void match_channel_counts(std::vector<double>& a, std::vector<double>& b, const Shape& input) {
  const size_t count = std::max(a.size(), b.size());
  for (std::vector<double>* numbers : {&a, &b}) {
    if (numbers->size() != 1 && (numbers->empty() || std::ssize(*numbers) != input.back())) {
      fail(ErrorCode::Unsupported, "it has {} numbers for {} channels", numbers->size(), input.back());
    }
    numbers->resize(count, double{numbers->front()});
  }
}

ChannelMap map_of_normalization(const KerasLayer& layer, const Shape& input) {
  constexpr double kLeastDeviation = 1e-7;
  const Shape shape = layer.config.get_ints("axis").empty() ? Shape() : Shape{input.back()};
  const bool is_given = layer.config.has("mean");
  std::vector<double> mean =
      is_given ? channel_setting(layer, "mean", 0) : board_weights_of_shape(layer, 0, shape);
  std::vector<double> variance =
      is_given ? channel_setting(layer, "variance", 1) : board_weights_of_shape(layer, 1, shape);
  match_channel_counts(mean, variance, input);
  const bool inverts = layer.config.get_bool("invert", false);
  ChannelMap map;
  for (size_t i = 0; i < mean.size(); ++i) {
    const double deviation = std::max(std::sqrt(variance[i]), kLeastDeviation);
    map.scale.push_back(inverts ? deviation : 1 / deviation);
    map.shift.push_back(inverts ? mean[i] : -mean[i] / deviation);
  }
  return map;
}

}  // namespace

bool acts_only_in_training(const KerasLayer& layer) {
  return is_any_of(layer.class_name, {"Dropout", "SpatialDropout1D", "AlphaDropout", "GaussianDropout",
                                      "GaussianNoise", "ActivityRegularization"});
}

bool is_activation_layer(const KerasLayer& layer) {
  return is_any_of(layer.class_name, {"Activation", "ReLU", "Softmax"});
}

bool is_channel_map(const KerasLayer& layer) {
  return is_any_of(layer.class_name, {"BatchNormalization", "Normalization", "Rescaling"});
}

std::vector<std::string> reasons_against_board(const KerasLayer& layer) {
  const std::string& name = layer.class_name;
  if (acts_only_in_training(layer) || is_any_of(name, {"InputLayer", "Identity", "Reshape"})) return {};
  if (!is_float(keras_dtype(layer.config))) return {"its dtype is no float type"};
  if (is_any_of(name, {"Normalization", "Rescaling"})) return {};
  if (!is_any_of(name, {"Dense", "Conv1D", "Flatten", "BatchNormalization"}) && !is_window_pool(name) &&
      !is_global_pool(name) && !is_activation_layer(layer)) {
    return {"keras-lite has no such layer"};
  }
  std::vector<std::string> reasons;
  add_activation_reasons(layer, reasons);
  add_window_reasons(layer, reasons);
  add_weight_reasons(layer, reasons);
  return reasons;
}

BoardLayer to_board_layer(const KerasLayer& layer, const Shape& input) {
  const std::string& name = layer.class_name;
  BoardLayer board{.class_name = name, .name = layer.name, .input = input, .output = input};
  if (name == "Conv1D" || is_window_pool(name)) {
    const bool pools = is_window_pool(name);
    board.window = single_board_setting(layer.config, pools ? "pool_size" : "kernel_size", 2);
    board.stride = single_board_setting(layer.config, "strides", pools ? board.window : 1);
    board.padding = layer.config.get_string("padding", "valid");
    slide_board_window(board);
  }
  if (name == "Conv1D" || name == "Dense") take_board_weights(layer, board);
  if (name == "Flatten") board.output = {board_sample_size(input)};
  if (name == "Reshape") board.output = reshaped_board_sample(input, layer.config.get_ints("target_shape"));
  if (is_global_pool(name)) {
    require_sequence(input);
    board.output = {input.back()};
  }
  if (board.output.empty()) fail(ErrorCode::Unsupported, "its samples have no axis");
  return board;
}

std::string activation_of_layer(const KerasLayer& layer, const Shape& input) {
  require_last_axis(layer, input);
  return named_board_activation(layer);
}

ChannelMap map_of_layer(const KerasLayer& layer, const Shape& input) {
  require_last_axis(layer, input);
  if (layer.class_name == "BatchNormalization") return map_of_batch_norm(layer, input);
  if (layer.class_name == "Normalization") return map_of_normalization(layer, input);
  ChannelMap map{channel_setting(layer, "scale", 1), channel_setting(layer, "offset", 0)};
  match_channel_counts(map.scale, map.shift, input);
  return map;
}

}  // namespace tercel
