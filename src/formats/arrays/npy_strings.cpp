#include "formats/arrays/npy_strings.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "base/memory_charge.h"

namespace tercel {
namespace {

bool is_unicode_scalar(char32_t code) { return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF); }

int utf8_tail_length(char32_t code) { return code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3; }

void append_as_utf8(char32_t code, std::string& text) {
  const int tail = utf8_tail_length(code);
  const char32_t lead = tail == 0 ? 0 : 0xFF80U >> tail;
  text += static_cast<char>(lead | code >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

/// The bytes of `text` in UTF-32, or nothing if it is not UTF-8.
std::optional<std::string> utf32_bytes_of(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    const int ones = std::countl_one(lead);
    if (ones == 1 || ones > 4) return std::nullopt;
    const int tail = std::max(ones - 1, 0);
    char32_t code = lead & (0x7FU >> ones);
    for (int i = 0; i < tail; ++i, ++at) {
      if (at == text.size() || (text[at] & 0xC0) != 0x80) return std::nullopt;
      code = code << 6 | (text[at] & 0x3F);
    }
    if (!is_unicode_scalar(code) || utf8_tail_length(code) != tail) return std::nullopt;
    bytes.append(reinterpret_cast<const char*>(&code), sizeof(code));
  }
  return bytes;
}

NpyStrings pad_npy_strings(std::span<const std::string> elements, std::string_view kind, size_t unit) {
  size_t width = unit;
  for (const std::string& element : elements) width = std::max(width, element.size());
  NpyStrings padded{.dtype = fmt::format("{}{}", kind, width / unit)};
  const MemoryCharge charge(elements.size() * width);
  padded.data.reserve(elements.size() * width);
  for (const std::string& element : elements)
    padded.data.append(element).append(width - element.size(), '\0');
  return padded;
}

}  // namespace

std::string decode_npy_string(std::string_view element, char kind) {
  std::string text(kind == 'S' ? element : "");
  for (size_t at = 0; kind == 'U' && at < element.size(); at += sizeof(char32_t)) {
    char32_t code = 0;
    std::memcpy(&code, element.data() + at, sizeof(code));
    if (!is_unicode_scalar(code)) {
      fail(ErrorCode::InvalidArgument, "a string holds U+{:X}, which is no character", std::uint32_t{code});
    }
    append_as_utf8(code, text);
  }
  text.resize(text.find_last_not_of('\0') + 1);
  return text;
}

NpyStrings encode_npy_strings(std::span<const std::string> strings) {
  std::vector<std::string> wide;
  for (const std::string& text : strings) {
    if (text.ends_with('\0')) fail(ErrorCode::Unsupported, "a NumPy string cannot end in a zero byte");
    if (auto bytes = utf32_bytes_of(text)) wide.push_back(std::move(*bytes));
  }
  return wide.size() == strings.size() ? pad_npy_strings(wide, "<U", sizeof(char32_t))
                                       : pad_npy_strings(strings, "|S", 1);
}

}  // namespace tercel
