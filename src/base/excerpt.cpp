#include "base/excerpt.h"

#include <fmt/format.h>

#include <algorithm>

namespace tercel {

std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::size_t length = std::min({text.size(), kLongest, text.find_first_of(std::string_view("\r\n\0", 3))});
  while (length > 0 && length < text.size() && is_utf8_continuation(text[length])) --length;
  return fmt::format("'{}{}'", text.substr(0, length), length < text.size() ? "..." : "");
}

}  // namespace tercel
