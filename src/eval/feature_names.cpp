#include "eval/feature_names.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/dataset/fields.h"

namespace tercel {
namespace {

/// People store a JSON list, a list as Python prints it, or names between commas or on lines.
std::vector<std::string> stored_name_list(std::string text) {
  std::vector<std::string> names;
  if (const auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false); json.is_array()) {
    for (const auto& item : json) {
      if (!item.is_string()) return {};
      names.push_back(item.get<std::string>());
    }
    return names;
  }
  std::erase(text, '\r');
  text.erase(text.find_last_not_of(" \n") + 1);
  if (text.starts_with("['") && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
    std::replace(text.begin(), text.end(), '\'', '"');
    std::replace(text.begin(), text.end(), '\n', ' ');
    // NumPy prints an array without commas.
    return split_fields(text, {.separator = text.find("\",") == std::string::npos ? ' ' : ','}).texts;
  }
  return split_fields(text, {.separator = text.find('\n') == std::string::npos ? ',' : '\n'}).texts;
}

}  // namespace

std::vector<std::string> feature_names(const Model& model, std::span<const RowInput> inputs) {
  if (inputs.size() == 1) return stored_feature_names(model, InputLayout::fixed_length(inputs.front()));
  std::vector<std::string> names;
  for (const RowInput& input : inputs) names.push_back(input.spec.name);
  return names;
}

std::vector<std::string> stored_feature_names(const Model& model, int64_t count) {
  if (model.inputs().size() != 1) return {};
  std::map<std::string, std::string> metadata = model.metadata();
  for (const char* key : {"feature_names", "input_features", "features"}) {
    std::vector<std::string> names = stored_name_list(metadata[key]);
    // A list may name the values of a row, or the channels of a window.
    if (!names.empty() && std::ssize(names) == count) return names;
  }
  return {};
}

}  // namespace tercel
