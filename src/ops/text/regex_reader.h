#pragma once

#include <optional>
#include <string_view>

#include "ops/text/char_set.h"

namespace tercel {

/// A position in an RE2 pattern, and the parts of the syntax that stand for one character.
class RegexReader {
 public:
  explicit RegexReader(std::string_view pattern)
      : pattern_(pattern), rest_(pattern), last_class_end_(pattern.rfind(":]")) {}

  bool at_end() const { return rest_.empty(); }
  bool at(std::string_view text) const { return rest_.starts_with(text); }
  bool skip(std::string_view text);
  char32_t take();
  /// Up to `most` digits in `base`, if there is one.
  std::optional<int> take_number(int base, size_t most);

  /// A character, an escape, or a class in brackets.
  CharSet take_set(bool any_case);

  [[noreturn]] void fail_here(std::string_view problem) const;

 private:
  size_t position() const { return pattern_.size() - rest_.size(); }
  bool at_posix_class() const;
  CharSet take_brackets(bool any_case);
  std::optional<CharSet> take_named_set(bool any_case, bool in_brackets);
  std::string_view take_posix_bounds();
  char32_t take_literal();
  char32_t take_hexadecimal();

  std::string_view pattern_;
  std::string_view rest_;
  /// Where the last ":]" is. No "[:" after it opens a class.
  size_t last_class_end_;
};

}  // namespace tercel
