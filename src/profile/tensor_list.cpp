#include "profile/tensor_list.h"

#include <algorithm>
#include <charconv>

namespace tercel {

std::string_view take_listed(std::string_view& list, char separator) {
  const std::string_view item = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(item.size() + 1, list.size()));
  return item;
}

bool is_listed(std::string_view item, std::string_view list) {
  while (!list.empty()) {
    if (take_listed(list) == item) return true;
  }
  return false;
}

std::optional<Shape> listed_shape(std::string_view text) {
  Shape shape;
  while (!text.empty()) {
    const std::string_view digits = take_listed(text, ',');
    std::int64_t size = 0;
    const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
    if (error != std::errc() || stop != digits.data() + digits.size() || size < 0) return std::nullopt;
    shape.push_back(size);
  }
  return shape;
}

bool is_plain_format(std::string_view format) {
  return format == "ND" || format == "NCL" || format == "NCHW" || format == "NCDHW";
}

}  // namespace tercel
