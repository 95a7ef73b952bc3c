#include "formats/dataset/fields.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tercel {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00A0";
constexpr std::string_view kNarrowNoBreakSpace = "\u202F";
constexpr std::string_view kMinusSign = "\u2212";
constexpr std::string_view kZeroWidthNoBreakSpace = "\uFEFF";

/// Text pasted from a web page has no-break spaces, and joined files have byte-order marks inside.
std::string_view without_padding(std::string_view text) {
  const auto is_visible_ascii = [](unsigned char c) { return c > ' ' && c < 0x80; };
  if (text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back()))) return text;
  for (std::size_t before = SIZE_MAX; text.size() != before;) {
    before = text.size();
    for (const std::string_view pad : {{" "}, {"\t"}, kNoBreakSpace, kZeroWidthNoBreakSpace}) {
      if (text.starts_with(pad)) text.remove_prefix(pad.size());
      if (text.ends_with(pad)) text.remove_suffix(pad.size());
    }
  }
  return text;
}

/// Takes a field in quotes from the start of `rest`. Returns false if they are never closed.
bool take_quoted(std::string_view& rest, std::string& text) {
  while (true) {
    const std::size_t close = rest.find('"', 1);
    text += rest.substr(1, close - 1);
    rest.remove_prefix(std::min(close, rest.size() - 1) + 1);
    if (close == std::string_view::npos) return false;
    if (!rest.starts_with('"')) return true;
    text += '"';
  }
}

/// A spreadsheet takes the last feature and the first target for one cell, and may quote them together.
void add_field(std::string_view text, const Dialect& dialect, Fields& fields) {
  if (const std::size_t gap = text.find(' '); dialect.has_gap && gap != std::string_view::npos) {
    fields.texts.emplace_back(text.substr(0, gap));
    fields.gaps.push_back(fields.texts.size());
    text = without_padding(text.substr(gap));
  }
  fields.texts.emplace_back(text);
}

/// As "12:00:01.123 -> 7" and "2024-01-31" do.
bool starts_like_timestamp(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789");
  if (end == 0 || end == std::string_view::npos) return false;
  return text[end] == ':' ||
         ((text[end] == '-' || text[end] == '/') && std::count(text.begin(), text.end(), text[end]) > 1);
}

/// As a French spreadsheet writes "2 038,5". Only a no-break space is sure not to stand between two numbers.
std::optional<double> with_spaced_thousands(std::string_view text, char decimal_mark) {
  std::string digits(text);
  for (const std::string_view space : {kNoBreakSpace, kNarrowNoBreakSpace}) {
    for (std::size_t at = 0; (at = digits.find(space, at)) != std::string::npos;)
      digits.replace(at, space.size(), "_");
  }
  if (text.find('_') != std::string_view::npos ||
      !has_digit_groups(digits.substr(0, digits.find(decimal_mark)), '_'))
    return std::nullopt;
  std::erase(digits, '_');
  return parse_decimal(digits, decimal_mark);
}

std::string not_a_number_advice(std::string_view text, char other_mark, const DataOptions& options) {
  if (text.find('\0') != std::string_view::npos || text.find('\xFF') != std::string_view::npos) {
    return "; if the file is not damaged, name its encoding" + options.advice(" with --encoding");
  }
  if (starts_like_timestamp(text))
    return options.has_flags ? "; a timestamp counts as a feature, unless --features names the others"
                             : "; delete the timestamps, since all but the answer counts as a feature";
  if (parse_decimal(text, other_mark)) {
    const std::string_view mark = other_mark == '.' ? "comma" : "point";
    return fmt::format(", as the file's decimal mark is the {}", mark) +
           options.advice(has_digit_groups(text, other_mark)
                              ? fmt::format("; --decimal {} reads it as thousands", mark)
                              : "; --decimal sets the mark");
  }
  if (text.find(' ') != std::string_view::npos && options.decimal_mark == 0) {
    return options.advice("; if the file's commas are decimal, pass --decimal comma");
  }
  return "";
}

}  // namespace

Field take_field(std::string_view& rest, const Dialect& dialect, std::string& buffer) {
  while (!rest.empty() && dialect.is_blank(rest.front())) rest.remove_prefix(1);
  const bool is_quoted = rest.starts_with('"');
  if (is_quoted) buffer.clear();
  const bool has_open_quote = is_quoted && !take_quoted(rest, buffer);
  const auto ends_field = [&](char c) { return c == dialect.separator || dialect.is_blank(c); };
  const std::string_view text = rest.substr(
      0, dialect.splits_at_blanks() ? std::find_if(rest.begin(), rest.end(), ends_field) - rest.begin()
                                    : rest.find(dialect.separator));
  rest.remove_prefix(text.size());
  return {without_padding(is_quoted ? buffer += text : text), has_open_quote};
}

Fields split_fields(std::string_view line, const Dialect& dialect) {
  const auto skip_blanks = [&] {
    while (!line.empty() && dialect.is_blank(line.front())) line.remove_prefix(1);
  };
  Fields fields;
  std::string buffer;
  for (skip_blanks(); !line.empty(); skip_blanks()) {
    const Field field = take_field(line, dialect, buffer);
    fields.has_open_quote = field.has_open_quote;
    add_field(field.text, dialect, fields);
    skip_blanks();
    if (line.starts_with(dialect.separator)) {
      line.remove_prefix(1);
    } else if (!line.empty()) {
      fields.gaps.push_back(fields.texts.size());
    }
  }
  while (!fields.texts.empty() && fields.texts.back().empty()) fields.texts.pop_back();
  while (!fields.gaps.empty() && fields.gaps.back() >= fields.texts.size()) fields.gaps.pop_back();
  return fields;
}

bool has_digit_groups(std::string_view text, char mark) {
  constexpr std::string_view kDigits = "0123456789";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t first = text.find_first_not_of(kDigits);
  if (first == 0 || first > 3 || text.front() == '0') return false;
  for (text.remove_prefix(first); !text.empty(); text.remove_prefix(4)) {
    if (text.size() < 4 || text.front() != mark) return false;
    if (text.substr(1, 3).find_first_not_of(kDigits) != std::string_view::npos) return false;
  }
  return true;
}

std::optional<double> parse_decimal(std::string_view text, char decimal_mark) {
  const bool negative = text.starts_with('-') || text.starts_with(kMinusSign);
  if (negative || text.starts_with('+')) text.remove_prefix(text.starts_with(kMinusSign) ? 3 : 1);
  if (text.empty() || text.front() == '-') return std::nullopt;
  const char* end = text.data() + text.size();
  double value = 0;
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return negative ? -value : value;
}

double field_number(std::string_view text, std::size_t index, char decimal_mark, const DataOptions& options) {
  if (text.empty()) throw BadRow(fmt::format("value {} is missing", index + 1));
  const char mark = decimal_mark == ',' ? ',' : '.';
  const char other_mark = mark == ',' ? '.' : ',';
  std::optional<double> value = parse_decimal(text, mark);
  if (!value && has_digit_groups(text.substr(0, text.find(mark)), other_mark)) {
    // "1.234" may be a slip for "1,234", but "1.234,5" and "1.234.567" have one meaning.
    std::string digits(text);
    const bool is_plain = std::erase(digits, other_mark) > 1 || text.find(mark) != std::string_view::npos;
    if (is_plain || options.decimal_mark != 0) value = parse_decimal(digits, mark);
  }
  if (!value) value = with_spaced_thousands(text, mark);
  if (value && std::abs(*value) <= FLT_MAX) return *value;
  throw BadRow(fmt::format("value {}, {}, is not a {}", index + 1, quoted_excerpt(text),
                           value ? "finite number within the range of float32"
                                 : "number" + not_a_number_advice(text, other_mark, options)));
}

}  // namespace tercel
