#include "profile/ascend/exact_decimal.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "formats/dataset/fields.h"

namespace tercel {
namespace {

constexpr std::size_t kLongestDecimal = 400;

std::string_view take_digit_run(std::string_view& rest) {
  const auto end = std::find_if(rest.begin(), rest.end(), [](char c) { return c < '0' || c > '9'; });
  const std::string_view digits = rest.substr(0, end - rest.begin());
  rest.remove_prefix(digits.size());
  return digits;
}

/// From "E+15", or 0 from nothing.
std::optional<int> decimal_exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  text.remove_prefix(text.substr(1).starts_with('+') ? 2 : 1);
  std::int8_t exponent = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), exponent);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return exponent;
}

std::optional<ExactDecimal> parse_ungrouped(std::string_view text, char decimal_mark, int shift) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = take_digit_run(text);
  if (text.starts_with(decimal_mark)) text.remove_prefix(1);
  const std::string_view fraction = take_digit_run(text);
  const std::optional<int> exponent = decimal_exponent(text);
  if (!exponent || (whole.empty() && fraction.empty())) return std::nullopt;

  const auto digit = [&](std::size_t i) {
    if (i < whole.size()) return whole[i] - '0';
    return i - whole.size() < fraction.size() ? fraction[i - whole.size()] - '0' : 0;
  };
  const int kept = static_cast<int>(whole.size()) + *exponent + shift;
  std::int64_t value = 0;
  for (int i = 0; i < kept; ++i) {
    if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit(i), &value)) {
      return std::nullopt;
    }
  }
  if (kept >= 0 && digit(kept) >= 5 && __builtin_add_overflow(value, 1, &value)) return std::nullopt;
  return ExactDecimal{is_negative ? -value : value, *exponent + shift - static_cast<int>(fraction.size())};
}

}  // namespace

std::optional<ExactDecimal> parse_exact_decimal(std::string_view text, char decimal_mark, int shift) {
  if (text.size() > kLongestDecimal) return std::nullopt;
  if (const auto plain = parse_ungrouped(text, decimal_mark, shift)) return plain;
  const char group_mark = decimal_mark == ',' ? '.' : ',';
  if (!has_digit_groups(text.substr(0, text.find(decimal_mark)), group_mark)) return std::nullopt;
  std::string digits(text);
  std::erase(digits, group_mark);
  return parse_ungrouped(digits, decimal_mark, shift);
}

}  // namespace tercel
