// What the 8-bit kernels know of quantisation. Their activations are always unsigned bytes.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/binary.h"

namespace tercel::kernels {

/// real = (byte - zero_point) * scale
struct ByteScale {
  float scale = 1;
  std::int32_t zero_point = 0;

  bool operator==(const ByteScale&) const = default;
};

/// byte = clamp(round(real / scale) + zero_point, low, high), where ties round to even and NaN gives `low`.
struct ByteOutput {
  float scale = 1;
  std::int32_t zero_point = 0;
  std::int32_t low = 0;
  std::int32_t high = 255;

  bool operator==(const ByteOutput&) const = default;
};

using ByteTable = std::array<std::uint8_t, 256>;

/// From int8 to uint8 by adding 128, and back.
inline constexpr ByteTable kSignFlip = [] {
  ByteTable table{};
  for (unsigned i = 0; i < table.size(); ++i) table[i] = static_cast<std::uint8_t>(i ^ 0x80);
  return table;
}();

/// An Add, Sub or Mul of the real numbers that two bytes stand for, in float32.
struct ByteBinary {
  Binary operation = Binary::Add;
  ByteScale a;
  ByteScale b;
  ByteOutput y;

  bool operator==(const ByteBinary&) const = default;
};

/// What becomes of a product's exact sums, with their integer bias.
enum class IntegerResult {
  Sums,
  /// float(sum) * scale, which then goes through the float epilogue.
  Floats,
  /// Those floats, quantised. Their epilogue has a bias alone.
  BytesOfFloats,
  /// float(sum) * scale, where the scale already counts in the output's steps. It must stay below 2^31.
  Bytes,
};

constexpr bool gives_bytes(IntegerResult result) {
  return result == IntegerResult::Bytes || result == IntegerResult::BytesOfFloats;
}

/// An array by channel may be read this far past its end.
inline constexpr std::int64_t kChannelSlack = 16;

/// The constant part of an integer product's epilogue.
struct Requantization {
  IntegerResult result = IntegerResult::Sums;
  /// These three go by channel.
  const std::int32_t* bias = nullptr;
  const float* scales = nullptr;
  /// Of the weights as signed bytes. Null if all are 0.
  const std::int32_t* weight_zero_points = nullptr;
  ByteOutput output;
  /// Bytes then go through these, while they are still in the cache. Either may be null.
  const ByteTable* table = nullptr;
  const ByteBinary* with_residual = nullptr;
};

/// The part that belongs to one call.
struct IntegerEpilogue {
  const Requantization* constants = nullptr;
  /// The channel of the product's first column.
  std::int64_t first_channel = 0;
  /// Its scale is a further factor of `Requantization::scales`, for all results but `Bytes`.
  ByteScale input;
  /// Laid out like the result.
  const std::uint8_t* residual = nullptr;
};

}  // namespace tercel::kernels
