// Products by weights of 2, 4 or 8 bits, which share a scale in each block of a column.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/epilogue.h"

namespace tercel::kernels {

/// How scales or zero points are held. `None` is for a zero point that all blocks have in common.
enum class NumberFormat { None, BFloat16, Float16, Float32 };

constexpr std::int64_t number_bytes(NumberFormat format) {
  return format == NumberFormat::None ? 0 : format == NumberFormat::Float32 ? 4 : 2;
}

/// Columns are computed this many at a time, and a packed matrix is padded to a multiple of it.
inline constexpr std::int64_t kStripColumns = 32;
/// This many rows share the unpacking of a weight.
inline constexpr std::int64_t kBlockRows = 16;

/// A packed matrix is a series of panels, each a vector's lanes wide. For each block in turn, a panel has its
/// columns' scales, their zero points, and vectors with a 32-bit word of unsigned weights for each column.
struct BlockFormat {
  std::int64_t blocks() const { return (depth + block - 1) / block; }
  /// How many inputs share a scale once they are quantised.
  std::int64_t group() const { return block % 32 == 0 ? 32 : 16; }
  std::int64_t groups() const { return blocks() * block / group(); }
  std::int64_t zero_points_offset() const { return lanes * number_bytes(scales); }
  std::int64_t words_offset() const { return zero_points_offset() + lanes * number_bytes(zero_points); }
  std::int64_t block_bytes() const { return words_offset() + lanes * block * bits / 8; }
  std::int64_t panel_bytes() const { return blocks() * block_bytes(); }

  std::int64_t bits = 0;
  /// A multiple of 16.
  std::int64_t block = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  std::int64_t lanes = 0;
  NumberFormat scales = NumberFormat::Float32;
  NumberFormat zero_points = NumberFormat::None;
  float common_zero_point = 0;
};

/// Where a word holds its weight `i`. One shift and one mask then give four neighbours as a quad of bytes.
constexpr int shift_in_word(std::int64_t bits, std::int64_t i) {
  return static_cast<int>(i % 4 * 8 + i / 4 * bits);
}

/// For the instruction set in use.
std::int64_t block_panel_lanes();

/// Moves the weights of each word in a panel to those places, from one after the other.
void reorder_words(const BlockFormat& format, std::uint8_t* panel);

/// Inputs as signed bytes: real = byte * scale.
struct QuantizedGroup {
  std::array<std::uint8_t, 32> bytes;
  float scale;
  /// Of the bytes. It is NaN if an input is not finite.
  float sum;
};

/// Quantises up to `kBlockRows` rows. The groups of all rows at one depth lie side by side.
void quantize_groups(const BlockFormat& format, const float* a, std::int64_t rows, QuantizedGroup* groups);

/// c[rows, columns] = epilogue(a[rows, depth] * weights), where the epilogue has a bias.
struct BlockProduct {
  const BlockFormat& format;
  const std::uint8_t* panels;
  std::int64_t rows;
  /// What `quantize_groups` makes of each `kBlockRows` rows in turn, or null.
  const QuantizedGroup* groups;
  /// Otherwise the floats of a single row, padded with zeros to whole blocks.
  const float* row;
  float* c;
  Epilogue epilogue;
};

void multiply_blocks(const BlockProduct& product, std::int64_t first_strip, std::int64_t end_strip);

/// Writes the real weights from `column` on as one panel of the float32 GEMM, padded to whole blocks.
void widen_blocks(const BlockFormat& format, const std::uint8_t* panels, std::int64_t column, float* wide);

}  // namespace tercel::kernels
