#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/ascii.h"

namespace tercel {

inline bool is_safe_in_shell(char c) {
  return is_ascii_letter_or_digit(c) || std::string_view("_-.,:=/").find(c) != std::string::npos;
}

/// `text` as one word of a command, quoted only if it must be.
inline std::string shell_word(const std::string& text) {
  if (std::all_of(text.begin(), text.end(), is_safe_in_shell)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace tercel
