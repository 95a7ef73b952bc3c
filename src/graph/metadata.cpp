#include "graph/metadata.h"

#include <fast_float/fast_float.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace tercel {

const std::string* find_metadata(const ModelDef& model, std::string_view prefix, std::string_view name) {
  const std::string* found = nullptr;
  for (const auto& [key, value] : model.annotations.metadata) {
    if (key.starts_with(prefix) && std::string_view(key).substr(prefix.size()) == name) found = &value;
  }
  return found;
}

std::vector<double> metadata_numbers(const ModelDef& model, std::string_view prefix, std::string_view name) {
  const std::string* text = find_metadata(model, prefix, name);
  if (!text) return {};
  std::vector<double> numbers;
  const char* const end = text->data() + text->size();
  for (const char* next = text->data();; ++next) {
    const auto [stop, error] = fast_float::from_chars(next, end, numbers.emplace_back());
    if (error != std::errc() || !std::isfinite(numbers.back()) || (stop != end && *stop != ',')) return {};
    if ((next = stop) == end) return numbers;
  }
}

void set_labels(ModelDef& model, const std::vector<std::string>& labels) {
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].find_first_of("\r\n") != std::string::npos) {
      fail(ErrorCode::InvalidArgument, "label {} has a line break, but labels are stored one to a line", i);
    }
  }
  Metadata& entries = model.annotations.metadata;
  std::erase_if(entries, [](const auto& entry) { return entry.first == kLabelsKey; });
  // An empty last line counts only if it is ended.
  if (!labels.empty())
    entries.emplace_back(kLabelsKey, join(labels, "\n") + (labels.back().empty() ? "\n" : ""));
}

}  // namespace tercel
