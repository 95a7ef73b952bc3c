#include "cli/common/data_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/dataset/fields.h"

namespace tercel {
namespace {

/// Whether `text` is the second of two words.
bool is_second_choice(const std::string& text, std::string_view first, std::string_view second) {
  if (text != first && text != second) {
    throw UsageError(fmt::format("expected {} or {}, but got '{}'", first, second, text));
  }
  return text == second;
}

/// They are written as a header is, so a name with a comma goes in double quotes.
std::vector<std::string> parse_feature_columns(const std::string& text) {
  Fields fields = split_fields(text, {});
  const bool has_blank = std::find(fields.texts.begin(), fields.texts.end(), "") != fields.texts.end();
  if (fields.texts.empty() || has_blank || fields.has_open_quote)
    throw UsageError(fmt::format("expected names or indices between commas, but got '{}'", text));
  return std::move(fields.texts);
}

}  // namespace

double parse_bound(const std::string& text) {
  const std::optional<double> bound = parse_decimal(text, '.');
  if (bound && std::isfinite(*bound) && *bound >= 0) return *bound;
  throw UsageError(fmt::format("expected a number from 0 up, but got '{}'", text));
}

Option mode_option(std::optional<DataMode>& target) {
  return {"--mode", "categorical|binary|regression", "Inferred by default",
          [&target](const std::string& text) {
            target = data_mode_named(text);
            if (!target)
              throw UsageError(fmt::format("expected categorical, binary or regression, but got '{}'", text));
          }};
}

Option threshold_option(std::optional<double>& target) {
  return {"--threshold", "X", "One score means the second label from X up",
          [&target](const std::string& text) {
            target = parse_decimal(text, '.');
            if (!target || !std::isfinite(*target))
              throw UsageError(fmt::format("expected a finite number, but got '{}'", text));
          }};
}

std::vector<Option> DataFlags::between(std::vector<Option> before, const std::vector<Option>& after) {
  using Text = const std::string&;
  const std::vector<Option> own{
      {"--column", "NAME|INDEX", "The label or target column (first 0, last -1)",
       [this](Text text) { given_.columns.push_back(text); }, Option::Count::Repeated},
      {"--features", "A,B,...", "The feature columns, in the model's order",
       [this](Text text) { given_.features.names = parse_feature_columns(text); }},
      {"--window", "N", "Cut logs and sound into samples of N readings",
       [this](Text text) { given_.window = parse_whole_number(text, 1, kLongestMaxlen); }},
      {"--hop", "N", "Start a window every N readings",
       [this](Text text) { given_.hop = parse_whole_number(text, 1, kLongestMaxlen); }},
      {"--maxlen", "N", "Cut rows to N values, or pad them with zeros",
       [this](Text text) { given_.maxlen = parse_whole_number(text, 1, kLongestMaxlen); }},
      {"--pad", "front|end", "Where --maxlen pads (default: front)",
       [this](Text text) { given_.pads_at_end = is_second_choice(text, "front", "end"); }},
      {"--encoding", "NAME", "The text's encoding (default: utf-8)",
       [this](Text text) { given_.encoding = text; }},
      {"--decimal", "point|comma", "The decimal mark, if that is unclear",
       [this](Text text) { given_.decimal_mark = is_second_choice(text, "point", "comma") ? ',' : '.'; }},
      {"--header", "N", "The lines above the data, if that is unclear",
       [this](Text text) { given_.header_lines = parse_whole_number(text, 0); }},
      flag_option("--skip-bad-rows", "Leave out bad rows, and count them", skips_bad_rows_)};
  before.insert(before.end(), own.begin(), own.end());
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

DataOptions DataFlags::options(const Remarks& remarks) const {
  return with_listeners(given_, skips_bad_rows_, remarks);
}

}  // namespace tercel
