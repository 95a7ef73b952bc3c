#include "formats/dataset/dialect.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/ascii.h"
#include "base/error.h"

namespace tercel {
namespace {

/// The line with "0" for each field in quotes, and without the blanks that only pad a comma or the line.
std::string line_skeleton(std::string_view line) {
  std::string skeleton;
  bool in_quotes = false;
  for (const char c : line) {
    if (c == '"') in_quotes = !in_quotes;
    if (in_quotes) continue;
    const bool is_blank = c == ' ' || c == '\t';
    if (is_blank && (skeleton.empty() || skeleton.back() == ',')) continue;
    if (c == ' ' && skeleton.back() == '\t') continue;
    if (c == ',' || c == '\t') skeleton.erase(skeleton.find_last_not_of(c == ',' ? " \t" : " ") + 1);
    skeleton += c == '"' ? '0' : c;
  }
  return skeleton;
}

char separator_of(std::string_view line, bool has_gap, const DataOptions& options) {
  const std::string skeleton = line_skeleton(line);
  const auto has = [&](char c) { return skeleton.find(c) != std::string::npos; };
  if (has(';')) return ';';
  if (has('\t') && (!has_gap || has(' '))) return '\t';
  const bool has_quotes = line.find('"') != std::string_view::npos;
  return has(',') && (options.decimal_mark != ',' || has_quotes) ? ',' : ' ';
}

/// What a program or a spreadsheet writes in place of a reading.
bool means_no_value(std::string_view text) {
  constexpr std::array<std::string_view, 11> kWords{"nan",  "inf",  "infinity", "na", "n/a",    "#n/a",
                                                    "null", "none", "ovf",      "?",  "#div/0!"};
  return std::find(kWords.begin(), kWords.end(), in_lower_case(text)) != kWords.end();
}

/// True of a damaged number too.
bool is_meant_as_number(const std::string& text) {
  const std::size_t start = text.find_first_not_of("+-.,");
  if (start == std::string::npos) return false;
  return is_ascii_digit(text[start]) || means_no_value(text.substr(start)) || parse_decimal(text, '.') ||
         parse_decimal(text, ',');
}

/// The mark that `text` has if it is a number, as "1.5" and "1.234,5" are, and otherwise 0.
char decimal_mark_of(std::string text) {
  const std::size_t last = text.find_last_of(".,");
  if (last == std::string::npos) return 0;
  const char mark = text[last];
  std::erase(text, mark == '.' ? ',' : '.');
  return parse_decimal(text, mark) ? mark : '\0';
}

}  // namespace

char choose_separator(std::span<const NumberedLine> lines, bool has_gap, const DataOptions& options) {
  std::map<char, std::int64_t> votes;
  char best = ',';
  for (const NumberedLine& line : lines) {
    // A row of readings outweighs all titles.
    const auto letters =
        std::count_if(line.text.begin(), line.text.end(), [](unsigned char c) { return c >= 'A'; });
    const bool is_data = std::count_if(line.text.begin(), line.text.end(), is_ascii_digit) > letters;
    const char separator = separator_of(line.text, has_gap, options);
    // So does a row with a separator outweigh the rows that are too short to have one.
    const bool shows = separator != ' ' || line_skeleton(line.text).find_first_of(" \t") != std::string::npos;
    votes[separator] += !shows ? 0 : is_data ? std::ssize(lines) : 1;
    if (shows && votes[separator] >= votes[best]) best = separator;
  }
  if (options.decimal_mark == ',') return votes[best] == 0 ? ' ' : best;
  // Between one feature and one target there is only the gap.
  return best == ' ' && has_gap ? ',' : best;
}

char choose_decimal_mark(std::span<const NumberedLine> lines, const Dialect& dialect, std::string_view file,
                         const DataOptions& options) {
  // "1,5 2,5" may as well be two pairs.
  if (dialect.separator == ' ') return '.';
  const char usual = dialect.separator == ';' ? ',' : '.';
  const char unusual = usual == ',' ? '.' : ',';
  std::map<char, std::int64_t> certain;
  bool has_usual = false;
  std::optional<NumberedLine> doubtful;
  for (const NumberedLine& line : lines) {
    for (const std::string& text : split_fields(line.text, dialect).texts) {
      const char mark = decimal_mark_of(text);
      if (mark == 0) continue;
      has_usual = has_usual || mark == usual;
      if (!has_digit_groups(text, mark)) ++certain[mark];
      if (mark == unusual && !doubtful) doubtful = {line.number, text};
    }
  }
  if (certain[unusual] > certain[usual]) return unusual;
  if (has_usual) return usual;
  if (!doubtful) return 0;
  fail(ErrorCode::InvalidArgument, "{}:{}: the '{}' in {} may be a decimal mark or separate thousands; {}",
       file, doubtful->number, unusual, quoted_excerpt(doubtful->text),
       options.has_flags ? "pass --decimal point or --decimal comma"
                         : "save the file with commas between values, and decimal points");
}

LineKind line_kind(std::span<const std::string> fields, bool is_as_wide_as_data) {
  std::int64_t numbers = 0;
  std::int64_t words = 0;
  for (const std::string& text : fields) {
    if (!text.empty()) ++(is_meant_as_number(text) ? numbers : words);
  }
  // Only a label is left of this row.
  if (numbers + words == 0 && !fields.empty()) return LineKind::Data;
  if (numbers == 0 || (fields.front().starts_with('#') && !means_no_value(fields.front()))) {
    return LineKind::Heading;
  }
  if (words == 0) return LineKind::Data;
  return words > numbers && !is_as_wide_as_data ? LineKind::Heading : LineKind::Unclear;
}

}  // namespace tercel
