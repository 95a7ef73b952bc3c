// TensorFlow Lite Micro's integer arithmetic. kernels/fixed_point.c is the same on the board.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tercel {

/// a * b / 2^31, with ties rounded up.
inline std::int32_t high_product(std::int32_t a, std::int32_t b) {
  return static_cast<std::int32_t>((std::int64_t{a} * b + (1 << 30)) >> 31);
}

/// x / 2^shift, with ties rounded away from zero.
inline std::int32_t shift_right(std::int32_t x, int shift) {
  if (shift == 0) return x;
  return static_cast<std::int32_t>((x + (std::int64_t{1} << (shift - 1)) - (x < 0 ? 1 : 0)) >> shift);
}

/// value * 2^(shift - 31)
struct Multiplier {
  std::int32_t value = 0;
  std::int32_t shift = 0;

  /// The nearest one. A ratio below 2^-32 becomes 0, and one above 2^30 is held there.
  static Multiplier of(double ratio);

  /// It rounds twice. Results of more than 2^29 only keep their sign.
  std::int32_t times(std::int32_t x) const {
    if (shift <= 0) return shift_right(high_product(x, value), -shift);
    const std::int32_t most = (1 << 30) >> shift;
    return high_product(std::clamp(x, -most, most) * (1 << shift), value);
  }
  bool operator==(const Multiplier&) const = default;
};

/// The unsigned bytes that a result may take.
struct ByteRange {
  std::int32_t zero_point = 0;
  std::int32_t low = 0;
  std::int32_t high = 255;

  std::uint8_t byte_of(std::int32_t steps) const {
    return static_cast<std::uint8_t>(std::clamp(steps, low - zero_point, high - zero_point) + zero_point);
  }
  bool operator==(const ByteRange&) const = default;
};

/// `x` has `whole_bits` before its point, and is at most 0. All three give 31 bits of fraction.
std::int32_t fixed_exp(std::int32_t x, int whole_bits);
/// These take 4 whole bits.
std::int32_t fixed_sigmoid(std::int32_t x);
std::int32_t fixed_tanh(std::int32_t x);
/// 1 / (1 + x), from (1 + x) / 2.
std::int32_t fixed_reciprocal(std::int32_t half);

}  // namespace tercel
