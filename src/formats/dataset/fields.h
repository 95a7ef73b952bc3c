// A line as fields, and a field as a number. This is the general way; `RowParser` has a fast one too.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/options.h"

namespace tercel {

/// How a file writes its rows.
struct Dialect {
  /// ',', ';', a tab, or ' ' for any run of spaces and tabs.
  char separator = ',';
  /// '.', ',', or 0 until a number shows which.
  char decimal_mark = 0;
  /// Whitespace without a separator stands between the features and the targets.
  bool has_gap = false;

  bool is_blank(char c) const { return c == ' ' || (c == '\t' && separator != '\t'); }
  bool splits_at_blanks() const { return has_gap || separator == ' '; }
};

struct Fields {
  /// Without quotes or the spaces around them. Empty ones at the end are left out.
  std::vector<std::string> texts;
  /// The fields that follow whitespace alone.
  std::vector<std::size_t> gaps;
  bool has_open_quote = false;
};

/// `line` without the whitespace and the separators at its end.
inline std::string_view without_line_end(std::string_view line) {
  // Ctrl-Z ends a file that DOS tools have joined.
  const auto is_spare = [](char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == ',' || c == ';' || c == '\x1A';
  };
  while (!line.empty() && is_spare(line.back())) line.remove_suffix(1);
  return line;
}

struct Field {
  std::string_view text;
  bool has_open_quote = false;
};

/// Takes one field from the start of `rest`, and leaves what ends it. Only a field in quotes is copied, to
/// `buffer`.
Field take_field(std::string_view& rest, const Dialect& dialect, std::string& buffer);

Fields split_fields(std::string_view line, const Dialect& dialect);

/// Whether `text` is like "1,234" or "-12.345.678", with `mark` between groups of digits.
bool has_digit_groups(std::string_view text, char mark);

/// The value of all of `text`, which may be infinite or NaN.
std::optional<double> parse_decimal(std::string_view text, char decimal_mark);

/// Throws `BadRow` unless field `index` is a number within the range of float32.
double field_number(std::string_view text, std::size_t index, char decimal_mark, const DataOptions& options);

}  // namespace tercel
