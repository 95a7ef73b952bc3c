#include "import/keras_lite/writer.h"

#include <fast_float/fast_float.h>

#include <nlohmann/json.hpp>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/input_file.h"
#include "base/text.h"
#include "formats/model/normalization.h"
#include "graph/model_access.h"
#include "graph/model_files.h"
#include "import/keras_lite/firmware_faults.h"

namespace tercel {
namespace {

/// The shortest text that gives the same float32, also to a reader that goes by way of a double. It always
/// reads as a float, because an integer loses the sign of zero and may not fit the board's.
std::string lite_number_text(double wide) {
  const auto number = static_cast<float>(wide);
  std::string text = fmt::format("{}", number);
  double read = 0;
  fast_float::from_chars(text.data(), text.data() + text.size(), read);
  if (static_cast<float>(read) != number) text = fmt::format("{:.9g}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string lite_list_text(std::span<const double> numbers) {
  std::vector<std::string> texts;
  texts.reserve(numbers.size());
  for (const double number : numbers) texts.push_back(lite_number_text(number));
  return "[" + join(texts, ",") + "]";
}

std::string lite_weights_text(const BoardLayer& layer) {
  std::vector<std::string> rows;
  for (std::size_t first = 0; first < layer.kernel.size(); first += layer.bias.size()) {
    rows.push_back(lite_list_text(std::span(layer.kernel).subspan(first, layer.bias.size())));
  }
  return fmt::format(R"(,"activation":"{}","weights":[[{}],{}])", layer.activation, join(rows, ","),
                     lite_list_text(layer.bias));
}

std::string lite_layer_text(const BoardLayer& layer) {
  const std::string& name = layer.class_name;
  std::string settings;
  if (name == "Dense") {
    settings = fmt::format(R"(,"units":{})", layer.bias.size());
  } else if (name == "Conv1D") {
    settings = fmt::format(R"(,"strides":{},"kernel_size":{},"padding":"{}")", layer.stride, layer.window,
                           layer.padding);
  } else if (name == "MaxPooling1D" || name == "AveragePooling1D") {
    settings = fmt::format(R"(,"pool_size":{},"strides":{})", layer.window, layer.stride);
  } else if (name == "Reshape") {
    settings = R"(,"target_shape":)" + nlohmann::json(layer.output).dump();
  }
  if (layer.has_weights()) settings += lite_weights_text(layer);
  return fmt::format(R"({{"class_name":"{}"{}}})", name, settings);
}

std::string lite_input_text(const BoardModel& board, const Model& model) {
  const std::vector<Dimension> pinned = model.inputs().at(0).shape.value_or(std::vector<Dimension>());
  std::string sizes = "null";
  for (std::size_t axis = 0; axis < board.input.size(); ++axis) {
    const std::int64_t size =
        axis + 1 < pinned.size() ? pinned[axis + 1].size.value_or(-1) : board.input[axis];
    sizes += size < 0 ? ",null" : fmt::format(",{}", size);
  }
  return fmt::format(R"({{"batch_input_shape":[{}],"class_name":"InputLayer"}})", sizes);
}

std::string lite_constant_text(const Tensor& constant, std::string_view unused) {
  if (constant.size() == 0) return std::string(unused);
  const Tensor wide = constant.cast(DataType::Float64);
  const std::span<const double> numbers = wide.values<double>();
  return numbers.size() == 1 ? lite_number_text(numbers[0]) : lite_list_text(numbers);
}

/// The Arduino kit's keys. They are not folded into the weights, because the scripts on the boards normalise
/// their readings themselves, and would then do it twice.
std::string lite_normalization_text(const StoredNormalization& stored, std::vector<std::string>& warnings) {
  const std::string mean = lite_constant_text(stored.mean, "0.0");
  const std::string deviation = lite_constant_text(stored.deviation, "1.0");
  const std::string scale = lite_constant_text(stored.scale, "0");
  std::vector<std::string> duties;
  if (mean != "0.0" || deviation != "1.0") {
    duties.push_back(fmt::format("pass (x - {}) / {} to predict()", mean, deviation));
  }
  if (scale != "0" && scale != "1.0") duties.push_back("multiply the result by " + scale);
  if (duties.empty()) return "";
  warnings.push_back("the file holds the normalisation, but the board does not apply it: its script must " +
                     join(duties, " and "));
  if (stored.mean.size() > 1 || stored.deviation.size() > 1 || stored.scale.size() > 1) {
    warnings.emplace_back("the Arduino kit reads only single numbers as mean, sd and labelMaxAbs, not lists");
  }
  return fmt::format(R"("mean":{},"sd":{},"labelMaxAbs":{},)", mean, deviation, scale);
}

std::string lite_labels_text(const std::vector<std::string>& labels, std::vector<std::string>& warnings) {
  if (labels.empty()) return "";
  const std::string list =
      nlohmann::json(labels).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  warnings.push_back(
      "the file holds the labels, but the board answers with a number: its script must look that "
      "up in " +
      list);
  return fmt::format(R"("labels":{},)", list);
}

}  // namespace

std::vector<std::string> write_keras_lite(const BoardModel& board, const Model& model,
                                          const std::filesystem::path& path) {
  refuse_to_replace_files_of(ModelAccess::definition(model), path);
  // The layers and the model are two readings of one file.
  for (const auto& file : board.files) file->require_current();
  std::vector<std::string> warnings = firmware_warnings(board);
  std::string head =
      lite_normalization_text(stored_normalization(ModelAccess::definition(model).graph), warnings);
  head += lite_labels_text(model.labels(), warnings);
  std::vector<std::string> layers{lite_input_text(board, model)};
  for (const BoardLayer& layer : board.layers) layers.push_back(lite_layer_text(layer));
  write_file(path, fmt::format(R"({{{}"layers":[{}]}})", head, join(layers, ",")));
  return warnings;
}

}  // namespace tercel
