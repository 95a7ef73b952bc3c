#include "formats/dataset/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace tercel {
namespace {

constexpr std::array<std::string_view, 3> kDataModeNames{"categorical", "binary", "regression"};

}  // namespace

std::string_view to_string(DataMode mode) { return kDataModeNames.at(static_cast<std::size_t>(mode)); }

std::optional<DataMode> data_mode_named(std::string_view name) {
  for (const DataMode mode : {DataMode::Categorical, DataMode::Binary, DataMode::Regression}) {
    if (to_string(mode) == name) return mode;
  }
  return std::nullopt;
}

DataOptions DataOptions::quiet() const {
  DataOptions copy = *this;
  copy.on_note = DataOptions().on_note;
  return copy;
}

std::string quoted_names(std::span<const std::string> names) {
  constexpr std::size_t kMost = 12;
  std::vector<std::string> shown;
  for (const std::string& name : names.first(std::min(names.size(), kMost))) {
    shown.push_back(quoted_excerpt(name));
  }
  if (names.size() > kMost) shown.emplace_back("...");
  return join(shown);
}

}  // namespace tercel
