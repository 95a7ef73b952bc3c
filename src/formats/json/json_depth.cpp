#include "formats/json/json_depth.h"

#include <algorithm>

#include "base/error.h"

namespace tercel {

std::size_t quoted_json_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

void check_json_depth(std::string_view text) {
  // A Keras model inside a model takes three levels.
  constexpr int kDeepestJson = 128;
  std::ptrdiff_t depth = 0;
  while (!text.empty()) {
    const char first = text.front();
    if (first == ']' || first == '}') --depth;
    if ((first == '[' || first == '{') && ++depth > kDeepestJson)
      fail(ErrorCode::Unsupported, "it is nested more than {} levels deep; flatten the model", kDeepestJson);
    text.remove_prefix(first == '"' ? quoted_json_length(text) : 1);
  }
}

}  // namespace tercel
