#include "formats/dataset/row_parser.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <utility>

#include "base/ascii.h"
#include "base/text.h"

namespace tercel {
namespace {

/// Equal to no character.
constexpr int kNoCharacter = 256;

bool means_total(std::string_view text) {
  const std::string word = in_lower_case(text);
  return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

unsigned reading_digit(char c) { return static_cast<unsigned>(c - '0'); }

const char* scan_reading_digits(const char* next, std::uint64_t& digits) {
  for (; reading_digit(*next) < 10; ++next) digits = digits * 10 + reading_digit(*next);
  return next;
}

[[gnu::noinline]] const char* scan_long_reading(const char* start, const char* end, int mark, double& value) {
  if (mark == kNoCharacter) return nullptr;
  const fast_float::parse_options format(fast_float::chars_format::general, static_cast<char>(mark));
  const auto result = fast_float::from_chars_advanced(start, end, value, format);
  return result.ec == std::errc() && std::abs(value) <= FLT_MAX ? result.ptr : nullptr;
}

/// Returns the end of the number at `start`, or null. Up to 15 digits and their power of ten are exact as
/// doubles, so that one division rounds correctly. Most readings are that short.
inline const char* scan_reading(const char* start, const char* end, int mark, double& value) {
  static constexpr std::array kPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  // The sign of a reading is unpredictable, so it takes no branch.
  static constexpr std::array kSigns{1.0, -1.0};
  const std::size_t negative = *start == '-' ? 1 : 0;
  const char* first = start + negative;
  std::uint64_t digits = 0;
  const char* next = scan_reading_digits(first, digits);
  std::size_t decimals = 0;
  if (*next == mark && reading_digit(next[1]) < 10) {
    const char* fraction = next + 1;
    next = scan_reading_digits(fraction, digits);
    decimals = next - fraction;
  }
  if (next == first || next - first >= std::ssize(kPowers) || *next == 'e' || *next == 'E') {
    return scan_long_reading(start, end, mark, value);
  }
  value = static_cast<double>(static_cast<std::int64_t>(digits)) / kPowers[decimals] * kSigns[negative];
  return next;
}

}  // namespace

RowParser::RowParser(const Dialect& dialect, AnswerColumns columns, std::size_t usual_fields,
                     const DataOptions& options)
    : dialect_(dialect), columns_(std::move(columns)), options_(&options), usual_fields_(usual_fields) {
  if (columns_.header_size != 0) usual_fields_ = columns_.header_size;
  if (!columns_.is_label) return;
  const std::int64_t index = columns_.indices.front();
  usual_label_field_ = index < 0 ? usual_fields_ + index : index;
}

void RowParser::pick(const std::vector<std::size_t>& fields, std::size_t count) {
  usual_fields_ = columns_.header_size = count;
  is_spare_.assign(count, true);
  for (const std::int64_t index : columns_.indices) {
    const std::size_t field = index < 0 ? count + index : index;
    if (field < count) is_spare_[field] = false;
    if (columns_.is_label) usual_label_field_ = field;
  }
  for (const std::size_t field : fields) {
    is_spare_[field] = false;
    picked_positions_.push_back(field > usual_label_field_ ? field - 1 : field);
  }
  picked_.resize(fields.size());
}

const char* RowParser::scan_label(const char* next, const char* end) {
  const char* stop = std::find_if(next, end, [this](char c) {
    return c == dialect_.separator || c == '"' || dialect_.is_blank(c) || c == '\xC2' || c == '\xEF';
  });
  record_.label = {next, stop};
  // Whatever may be padding is left to the general way.
  return stop != next && (stop == end || *stop == dialect_.separator) ? stop : nullptr;
}

bool RowParser::parse_plain(std::string_view line) {
  const Dialect dialect = dialect_;
  const int separator = dialect.separator == ' ' ? kNoCharacter : dialect.separator;
  const bool has_mark = dialect.decimal_mark != 0 && dialect.decimal_mark != dialect.separator;
  const int mark = has_mark ? dialect.decimal_mark : kNoCharacter;
  if (numbers_.size() <= line.size() / 2) numbers_.resize(line.size() / 2 + 1);

  const char* next = line.data();
  const char* const end = next + line.size();
  double* number = numbers_.data();
  std::size_t fields = 0;
  std::size_t gaps = 0;
  std::size_t gap = 0;
  while (true) {
    while (*next == ' ') ++next;
    next = fields++ == usual_label_field_ ? scan_label(next, end) : scan_reading(next, end, mark, *number++);
    if (!next) return false;
    if (next == end) break;
    if (*next != separator) {
      if (!dialect.is_blank(*next)) return false;
      while (dialect.is_blank(*next)) ++next;
      if (*next != separator) {
        ++gaps;
        gap = fields;
        continue;
      }
    }
    ++next;
  }
  if (dialect.has_gap ? gaps != 1 : gaps != 0 && !dialect.splits_at_blanks()) return false;
  if ((!columns_.indices.empty() || !picked_.empty()) && fields != usual_fields_) return false;
  if (columns_.is_label && usual_label_field_ >= fields) return false;
  finish(number - numbers_.data(), gap);
  return true;
}

void RowParser::parse(Fields fields) {
  // Empty cells at the end of a line were not counted.
  while (!dialect_.has_gap && fields.texts.size() < is_spare_.size() && is_spare_[fields.texts.size()])
    fields.texts.emplace_back();
  const std::size_t size = fields.texts.size();
  if (fields.has_open_quote) throw BadRow("a quote is not closed on its line");
  if (columns_.header_size != 0 && size != columns_.header_size) {
    throw BadRow(fmt::format("the row has {}, but the header has {}",
                             counted(std::ssize(fields.texts), "field"), columns_.header_size));
  }
  // A spreadsheet names its sums in the first column, which is often left out.
  if (!is_spare_.empty() && is_spare_.front() && means_total(fields.texts.front()))
    throw BadRow(quoted_excerpt(fields.texts.front()) + " starts a row of totals, which is no sample");
  if (dialect_.has_gap) check_gaps(fields);
  const std::size_t label_field = columns_.is_label ? answer_field(columns_.indices.front(), size) : size;
  numbers_.resize(std::max(numbers_.size(), size));
  std::size_t count = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (i == label_field) continue;
    const bool is_spare =
        !is_spare_.empty() && is_spare_[i] && !(dialect_.has_gap && i >= fields.gaps.front());
    numbers_[count++] = is_spare ? 0 : field_number(fields.texts[i], i, dialect_.decimal_mark, *options_);
  }
  if (columns_.is_label) {
    record_.label = label_ = fields.texts[label_field];
    if (label_.empty()) throw BadRow("the label is missing");
  }
  finish(count, fields.gaps.empty() ? 0 : fields.gaps.front());
}

void RowParser::check_gaps(const Fields& fields) const {
  if (fields.gaps.size() == 1) return;
  throw BadRow(fmt::format(
      "expected features, whitespace and targets, but the row has {}{}",
      fields.gaps.empty() ? "only one part" : counted(std::ssize(fields.gaps) + 1, "part"),
      options_->advice("; if it is a row of a table, name the label or target column, as in --column -1")));
}

std::size_t RowParser::answer_field(std::int64_t index, std::size_t fields) const {
  const std::size_t field = index < 0 ? fields + index : index;
  if (field < fields) return field;
  throw BadRow(fmt::format("the row has {}, and so no column {} (the first is 0)",
                           counted(static_cast<std::int64_t>(fields), "field"), index));
}

void RowParser::finish(std::size_t count, std::size_t gap) {
  const std::span<double> numbers(numbers_.data(), count);
  for (std::size_t i = 0; i < picked_.size(); ++i) picked_[i] = numbers[picked_positions_[i]];
  record_.features = numbers;
  if (dialect_.has_gap) {
    record_.features = numbers.first(gap);
    record_.targets = numbers.subspan(gap);
  } else if (!columns_.indices.empty() && !columns_.is_label) {
    // No number that was read is NaN, so that can mark the targets' places.
    targets_.clear();
    for (const std::int64_t index : columns_.indices) {
      targets_.push_back(std::exchange(numbers[answer_field(index, count)], NAN));
      if (std::isnan(targets_.back())) throw BadRow(fmt::format("column {} is named twice", index));
    }
    const auto last = std::remove_if(numbers.begin(), numbers.end(), [](double x) { return std::isnan(x); });
    record_.features = {numbers.begin(), last};
    record_.targets = targets_;
  }
  if (!picked_.empty()) record_.features = picked_;
  if (record_.features.empty()) throw BadRow("the row has no features");
}

}  // namespace tercel
