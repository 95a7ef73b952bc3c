#include "cli/common/format.h"

#include <algorithm>
#include <cmath>
#include <cwchar>

#include "base/text.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

struct Glyph {
  std::string_view bytes;
  /// Negative for what must not be printed.
  int width = -1;
};

/// These reorder the text around them.
bool is_direction_control(wchar_t code) {
  return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::vector<Glyph> glyphs_of(std::string_view text) {
  std::vector<Glyph> glyphs;
  while (!text.empty()) {
    wchar_t code = 0;
    std::mbstate_t state{};
    const std::size_t length = std::mbrtowc(&code, text.data(), text.size(), &state);
    const bool valid = length > 0 && length <= text.size();
    glyphs.push_back(
        {text.substr(0, valid ? length : 1), valid && !is_direction_control(code) ? wcwidth(code) : -1});
    text.remove_prefix(glyphs.back().bytes.size());
  }
  return glyphs;
}

/// The bytes of as many glyphs as fit in `width` columns.
template <class Iterator>
std::size_t bytes_that_fit(Iterator glyph, const Iterator& end, std::size_t width) {
  std::size_t bytes = 0;
  for (std::size_t used = 0; glyph != end; ++glyph) {
    used += static_cast<std::size_t>(std::max(glyph->width, 0));
    if (used > width) break;
    bytes += glyph->bytes.size();
  }
  return bytes;
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  std::string result;
  for (const Glyph& glyph : glyphs_of(text)) {
    if (glyph.width >= 0 || kept.find(glyph.bytes) != std::string_view::npos) {
      result += glyph.bytes;
    } else {
      for (const char byte : glyph.bytes)
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (const Glyph& glyph : glyphs_of(text)) width += static_cast<std::size_t>(std::max(glyph.width, 0));
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  constexpr std::string_view kGap = "...";
  if (display_width(text) <= width) return std::string(text);
  if (width <= kGap.size()) return std::string(kGap.substr(0, width));
  const std::vector<Glyph> glyphs = glyphs_of(text);
  const std::size_t room = width - kGap.size();
  const std::size_t head = bytes_that_fit(glyphs.begin(), glyphs.end(), room / 3);
  const std::size_t tail = bytes_that_fit(glyphs.rbegin(), glyphs.rend(), room - room / 3);
  return fmt::format("{}{}{}", text.substr(0, head), kGap, text.substr(text.size() - tail));
}

std::vector<std::string> split_text(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::string grouped_number(std::int64_t number) {
  std::string text = std::to_string(number);
  const std::size_t first_digit = number < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > first_digit + 3;) text.insert(end -= 3, 1, ',');
  return text;
}

std::string error_text(double error) {
  if (error == 0 || !std::isfinite(error)) return error == 0 ? "0" : "not finite";
  return error < 1e-4 ? fmt::format("{:.1e}", error)
         : error < 1  ? fmt::format("{:.3g}%", 100 * error)
                      : fmt::format("{:.0f}%", 100 * error);
}

std::string layout_text(const Tensor& tensor) {
  return fmt::format("{}{}", tensor.type(), list_text(tensor.shape()));
}

}  // namespace tercel
