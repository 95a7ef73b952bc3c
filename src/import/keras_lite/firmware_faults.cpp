#include "import/keras_lite/firmware_faults.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

namespace tercel {
namespace {

/// What is known of the values that reach a layer on the board.
struct BoardValues {
  bool may_be_negative = true;
  bool within_zero_and_one = false;
  /// The firmware keeps flat samples as the rows of one matrix, and others as a list of matrices.
  bool listed = false;
};

bool softmax_may_overflow(const BoardLayer& layer, const BoardValues& values) {
  constexpr double kSafeLogit = 80;
  if (!values.within_zero_and_one) return true;
  std::vector<double> bounds(layer.bias.size());
  for (size_t i = 0; i < bounds.size(); ++i) bounds[i] = std::abs(layer.bias[i]);
  for (size_t i = 0; i < layer.kernel.size(); ++i) bounds[i % bounds.size()] += std::abs(layer.kernel[i]);
  return *std::max_element(bounds.begin(), bounds.end()) > kSafeLogit;
}

/// The firmware always puts (window - 1) / 2 zeros in front. Keras puts half of those that the stride needs.
bool same_padding_differs(const BoardLayer& layer) {
  const int64_t length = layer.input[0];
  const int64_t unused = length < 0 ? layer.stride - 1 : (length - 1) % layer.stride;
  return std::max<int64_t>(layer.window - 1 - unused, 0) / 2 != (layer.window - 1) / 2;
}

std::vector<std::string_view> arithmetic_faults(const BoardLayer& layer, const BoardValues& values) {
  std::vector<std::string_view> faults;
  if (layer.class_name.ends_with("MaxPooling1D") && values.may_be_negative) {
    faults.emplace_back(
        "the board's max pooling gives 0 where all values are negative; put a ReLU before it (D1)");
  }
  if (layer.class_name == "GlobalAveragePooling1D") {
    faults.emplace_back(
        "the board raises NameError for this layer; use an AveragePooling1D over the whole length, and "
        "Flatten (D2)");
  }
  if (layer.activation == "softmax" && softmax_may_overflow(layer, values)) {
    faults.emplace_back(
        "the board's softmax gives NaN if a score exceeds about 88; that is rare, but if it prints nan, "
        "check that its script normalises the readings as the training did (D3)");
  }
  if (layer.padding == "same" && same_padding_differs(layer)) {
    faults.emplace_back(
        "with this stride the board places 'same' padding differently from Keras, and gives other results; "
        "use 'valid' padding or a stride of 1 (D4)");
  }
  if (layer.padding == "causal") {
    faults.emplace_back("the board raises an error for 'causal' padding; use 'valid' or 'same' (D5)");
  }
  return faults;
}

std::string_view layout_fault(const BoardLayer& layer, const BoardValues& values, bool is_first) {
  if (layer.class_name == "Dense") {
    if (!values.listed && layer.input.size() == 1) return "";
    return "the board's Dense fails on anything but flat data; put a Flatten before it, or use a Conv1D of "
           "size 1 (D8)";
  }
  if (layer.class_name == "Reshape") {
    if (values.listed)
      return "the board raises ValueError for a Reshape of sequences; put a Flatten before it (D7)";
    return layer.output.size() > 2 ? "the board's arrays have at most two axes, so it raises an error (D7)"
                                   : "";
  }
  if (values.listed) return "";
  if (is_first && layer.input.size() > 1) {
    return "the board raises ValueError unless its script passes predict() a list of [time, channel] "
           "matrices; to pass flat rows, start the model with a Reshape (D7)";
  }
  return layer.input.size() == 1
             ? "the board raises ValueError for a Flatten of flat data; remove the layer (D7)"
             : "";
}

BoardValues board_values_after(const BoardLayer& layer, BoardValues values) {
  if (layer.has_weights()) {
    values.may_be_negative = layer.activation == "linear";
    values.within_zero_and_one = layer.activation == "sigmoid" || layer.activation == "softmax";
  }
  values.listed = layer.output.size() > 1 || layer.class_name == "Reshape";
  return values;
}

}  // namespace

std::vector<std::string> firmware_warnings(const BoardModel& model) {
  std::vector<std::string> warnings;
  BoardValues values;
  for (const BoardLayer& layer : model.layers) {
    std::vector<std::string_view> faults = arithmetic_faults(layer, values);
    faults.push_back(layout_fault(layer, values, &layer == model.layers.data()));
    for (const std::string_view fault : faults) {
      if (!fault.empty()) warnings.push_back(fmt::format("{}: {}", describe(layer), fault));
    }
    values = board_values_after(layer, values);
  }
  return warnings;
}

}  // namespace tercel
