#include "mutators.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <limits>

namespace tercel {
namespace {

bool is_token_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' ||
         letter == '.';
}

/// A word or a number, perhaps with its quotes, or a list up to the first closing bracket. It may be empty.
std::string_view random_token(std::string_view text, Dice& dice) {
  std::size_t start = dice.below(text.size());
  if (dice.one_in(2)) start = std::min(text.find_first_of("0123456789", start), text.size() - 1);
  if (dice.one_in(8)) {
    const std::string_view list = text.substr(std::min(text.find_first_of("[{(", start), text.size()));
    return list.substr(0, list.find_first_of("]})") + 1);
  }
  std::size_t end = start;
  while (start > 0 && is_token_letter(text[start - 1])) --start;
  while (end < text.size() && is_token_letter(text[end])) ++end;
  const bool is_quoted = start > 0 && end < text.size() && text[start - 1] == '"' && text[end] == '"';
  return is_quoted ? text.substr(start - 1, end - start + 2) : text.substr(start, end - start);
}

std::string replacement_token(std::string_view text, Dice& dice) {
  static constexpr std::string_view kOddValues[] = {"",   "null", "true", "\"\"",   "[]",
                                                    "{}", "[[]]", "N/A",  "[null]", "1e999"};
  switch (dice.below(8)) {
    case 0: return fmt::to_string(dice.real());
    case 1: return fmt::format("[{}, {}]", dice.integer(), dice.integer());
    case 2: return std::string(dice.pick(kOddValues));
    case 3:
    case 4: return std::string(random_token(text, dice));
    default: return fmt::to_string(dice.integer());
  }
}

}  // namespace

std::int64_t Dice::integer() {
  static constexpr std::int64_t kEdges[] = {0x7fff'ffff,           0x8000'0000,
                                            0x1'0000'0000,         std::int64_t{1} << 40,
                                            std::int64_t{1} << 62, std::numeric_limits<std::int64_t>::max()};
  if (one_in(4)) return one_in(3) ? -pick(kEdges) - 1 : pick(kEdges);
  return one_in(8) ? static_cast<std::int64_t>(below(70)) : static_cast<std::int64_t>(below(8)) - 2;
}

double Dice::real() {
  using Limits = std::numeric_limits<double>;
  static constexpr double kEdges[] = {0.5, 1e-30, 1e-45, 1e19, 3e38, Limits::infinity(), Limits::quiet_NaN()};
  if (one_in(3)) return static_cast<double>(integer());
  return one_in(3) ? -pick(kEdges) : pick(kEdges);
}

std::string mutate_token(std::string_view input, Dice& dice) {
  if (input.empty()) return {};
  const std::string_view token = random_token(input, dice);
  return std::string(input).replace(token.data() - input.data(), token.size(),
                                    replacement_token(input, dice));
}

}  // namespace tercel
