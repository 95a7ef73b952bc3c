#pragma once

#include <string>
#include <string_view>

namespace tercel {

inline bool is_utf8_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

/// `text` in quotes, cut short if it is long.
std::string quoted_excerpt(std::string_view text);

}  // namespace tercel
