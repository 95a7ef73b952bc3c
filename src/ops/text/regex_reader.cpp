#include "ops/text/regex_reader.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/unicode.h"
#include "ops/operator.h"
#include "ops/text/regex.h"

namespace tercel {
namespace {

using namespace std::string_view_literals;

constexpr std::array<std::pair<std::string_view, std::string_view>, 14> kPosixClasses{
    {{"alnum:]", "09AZaz"},
     {"alpha:]", "AZaz"},
     {"ascii:]", "\0\x7F"sv},
     {"blank:]", "\t\t  "},
     {"cntrl:]", "\0\x1F\x7F\x7F"sv},
     {"digit:]", "09"},
     {"graph:]", "!~"},
     {"lower:]", "az"},
     {"print:]", " ~"},
     {"punct:]", "!/:@[`{~"},
     {"space:]", "\t\r  "},
     {"upper:]", "AZ"},
     {"word:]", kWordCharacters},
     {"xdigit:]", "09AFaf"}}};

/// Case is widened first, so that `(?i)[^a]` takes neither "a" nor "A".
CharSet finished_set(CharSet set, bool any_case, bool negated) {
  if (any_case) set.add_other_cases();
  return negated ? set.complement() : set;
}

}  // namespace

void RegexReader::fail_here(std::string_view problem) const {
  reject("the pattern is not valid RE2 syntax at byte {}: {}", position(), problem);
}

bool RegexReader::skip(std::string_view text) {
  if (!at(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

char32_t RegexReader::take() {
  if (at_end()) fail_here("it ends inside a group, a class or an escape");
  const char32_t code = take_code_point(rest_);
  if (code == kNotUtf8) fail_here("it is not UTF-8");
  return code;
}

std::optional<int> RegexReader::take_number(int base, size_t most) {
  unsigned number = 0;
  const auto [end, error] =
      std::from_chars(rest_.data(), rest_.data() + std::min(most, rest_.size()), number, base);
  if (error != std::errc()) return std::nullopt;
  rest_.remove_prefix(end - rest_.data());
  return static_cast<int>(std::min<unsigned>(number, kNotUtf8));
}

CharSet RegexReader::take_set(bool any_case) {
  if (skip("[")) return take_brackets(any_case);
  if (auto named = take_named_set(any_case, /*in_brackets=*/false)) return std::move(*named);
  const char32_t code = take_literal();
  return finished_set({code, code}, any_case, /*negated=*/false);
}

bool RegexReader::at_posix_class() const {
  return at("[:") && last_class_end_ != std::string_view::npos && last_class_end_ >= position() + 2;
}

CharSet RegexReader::take_brackets(bool any_case) {
  const bool negated = skip("^");
  CharSet set;
  std::vector<std::pair<char32_t, char32_t>> ranges;
  // A "]" that comes first stands for itself.
  for (bool is_first = true; is_first || !skip("]"); is_first = false) {
    if (const auto named = take_named_set(any_case, /*in_brackets=*/true)) {
      set.add(*named);
      continue;
    }
    const char32_t first = take_literal();
    const char32_t last = !at("-]") && skip("-") ? take_literal() : first;
    if (last < first) fail_here("a range runs backwards");
    ranges.emplace_back(first, last);
  }
  // In any other order, each range might have to move all the rest.
  std::sort(ranges.begin(), ranges.end());
  for (const auto& [first, last] : ranges) set.add(first, last);
  return finished_set(std::move(set), any_case, negated);
}

std::optional<CharSet> RegexReader::take_named_set(bool any_case, bool in_brackets) {
  if (at("\\p") || at("\\P")) {
    unsupported("Unicode classes (\\p, \\P) are not supported in a pattern; list the characters in [...]");
  }
  if (at("\\C")) unsupported("\\C (any one byte) is not supported in a pattern");
  const bool negated = at("\\D") || at("\\S") || at("\\W") || at("[:^");
  std::string_view bounds;
  if (skip("\\d") || skip("\\D")) {
    bounds = "09";
  } else if (skip("\\s") || skip("\\S")) {
    bounds = "\t\n\f\r  ";
  } else if (skip("\\w") || skip("\\W")) {
    bounds = kWordCharacters;
  } else if (in_brackets && at_posix_class()) {
    bounds = take_posix_bounds();
  } else {
    return std::nullopt;
  }
  return finished_set(CharSet(bounds), any_case, negated);
}

std::string_view RegexReader::take_posix_bounds() {
  skip("[:");
  skip("^");
  for (const auto& [name, bounds] : kPosixClasses) {
    if (skip(name)) return bounds;
  }
  fail_here("there is no such [:class:]");
}

char32_t RegexReader::take_literal() {
  if (!skip("\\")) return take();
  if (skip("x")) return take_hexadecimal();
  const std::string_view escape = rest_;
  if (const auto octal = take_number(8, 3)) {
    if (*octal != 0 && escape.size() - rest_.size() == 1) fail_here("RE2 has no backreferences");
    return *octal;
  }
  const char32_t code = take();
  if (const size_t control = U"afnrtv"sv.find(code); control != std::string_view::npos) {
    return U"\a\f\n\r\t\v"sv[control];
  }
  if (code >= 0x80 || CharSet("09AZaz").contains(code)) fail_here("there is no such escape");
  return code;
}

char32_t RegexReader::take_hexadecimal() {
  const bool braced = skip("{");
  const size_t left = rest_.size();
  const char32_t code = take_number(16, braced ? left : 2).value_or(kNotUtf8);
  if (code > kLastCodePoint || (braced ? !skip("}") : left - rest_.size() != 2)) {
    fail_here("\\x needs two hexadecimal digits, or a code point in braces");
  }
  return code;
}

}  // namespace tercel
