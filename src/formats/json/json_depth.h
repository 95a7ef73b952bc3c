#pragma once

#include <cstddef>
#include <string_view>

namespace tercel {

/// The length of the string that `text` starts with, quotes included.
std::size_t quoted_json_length(std::string_view text);

/// Refuses nesting that would be too deep for code that recurses over the parsed value.
void check_json_depth(std::string_view text);

}  // namespace tercel
