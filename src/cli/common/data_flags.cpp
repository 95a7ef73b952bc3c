#include "cli/common/data_flags.h"

#include <fmt/format.h>

namespace tercel {
namespace {

/// Whether `text` is the second of two words.
bool is_second_choice(const std::string& text, std::string_view first, std::string_view second) {
  if (text != first && text != second) {
    throw UsageError(fmt::format("expected {} or {}, but got '{}'", first, second, text));
  }
  return text == second;
}

}  // namespace

std::vector<Option> DataFlags::between(std::vector<Option> before, const std::vector<Option>& after) {
  using Text = const std::string&;
  const std::vector<Option> own{
      {"--column", "NAME|INDEX", "The label or target column (first 0, last -1)",
       [this](Text text) { given_.columns.push_back(text); }, Option::Count::Repeated},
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
