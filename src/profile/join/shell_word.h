#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace tercel {

inline bool is_safe_in_shell(unsigned char c) {
  return std::isalnum(c) != 0 || std::string_view("_-.,:=/").find(static_cast<char>(c)) != std::string::npos;
}

/// `text` as one word of a command, quoted only if it must be.
inline std::string shell_word(const std::string& text) {
  if (std::all_of(text.begin(), text.end(), is_safe_in_shell)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace tercel
