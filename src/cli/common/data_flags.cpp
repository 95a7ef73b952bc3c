#include "cli/common/data_flags.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/common/console.h"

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
  constexpr std::int64_t kLongestRow = std::int64_t{1} << 28;
  using Text = const std::string&;
  const std::vector<Option> own{
      {"--column", "NAME|INDEX", "The label or target column (first 0, last -1)",
       [this](Text text) { given_.columns.push_back(text); }, Option::Count::Repeated},
      {"--maxlen", "N", "Cut rows to N values, or pad them with zeros",
       [this](Text text) { given_.maxlen = parse_whole_number(text, 1, kLongestRow); }},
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

DataOptions DataFlags::options(const std::function<void()>& before_message) const {
  DataOptions options = given_;
  options.has_flags = true;
  options.on_note = [before_message](const std::string& message) {
    before_message();
    report_note(message);
  };
  if (!skips_bad_rows_) return options;
  options.on_bad_row = [before_message, count = std::int64_t{0}](const std::string& message) mutable {
    constexpr std::int64_t kShown = 10;
    if (++count > kShown + 1) return;
    before_message();
    report_warning(count <= kShown ? message : "further bad rows are only counted");
  };
  return options;
}

void report_changed_rows(const ReadCounts& counts, const DataOptions& options) {
  if (counts.skipped > 0) report_warning(fmt::format("skipped {}", counted(counts.skipped, "bad row")));
  if (counts.cut + counts.padded > 0) {
    report_note(fmt::format("--maxlen cut {} at the end, and padded {} at the {}", counted(counts.cut, "row"),
                            counts.padded, options.pads_at_end ? "end" : "front"));
  }
}

}  // namespace tercel
