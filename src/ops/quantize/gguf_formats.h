// GGUF's block formats for quantised weights.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tercel {

struct GgufFormat {
  /// As DequantizePacked names it.
  std::string_view name;
  std::int64_t block_elements;
  std::int64_t block_bytes;
  void (*decode)(const std::uint8_t* block, std::span<float> elements);
};

/// All but the IQ1, IQ2 and IQ3 formats, which need large codebooks.
std::span<const GgufFormat> gguf_formats();

}  // namespace tercel
