#include "tensor/narrow_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr std::uint16_t kNoInfinity = 0;

struct FloatLayout {
  int mantissa_bits;
  int bias;
  std::uint16_t sign;
  std::uint16_t largest;
  std::uint16_t infinity;
  /// The "UZ" types have no negative zero: its code is their NaN.
  std::uint16_t nan;
};

FloatLayout layout_of(DataType type) {
  switch (type) {
    case DataType::Float16: return {10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7E00};
    case DataType::BFloat16: return {7, 127, 0x8000, 0x7F7F, 0x7F80, 0x7FC0};
    case DataType::Float8E4M3FN: return {3, 7, 0x80, 0x7E, kNoInfinity, 0x7F};
    case DataType::Float8E4M3FNUZ: return {3, 8, 0x80, 0x7F, kNoInfinity, 0x80};
    case DataType::Float8E5M2: return {2, 15, 0x80, 0x7B, 0x7C, 0x7E};
    case DataType::Float8E5M2FNUZ: return {2, 16, 0x80, 0x7F, kNoInfinity, 0x80};
    case DataType::Float4E2M1: return {1, 1, 0x8, 0x7, kNoInfinity, 0x0};
    case DataType::Float6E2M3: return {3, 1, 0x20, 0x1F, kNoInfinity, 0x0};
    case DataType::Float6E3M2: return {2, 3, 0x20, 0x1F, kNoInfinity, 0x0};
    default: fail(ErrorCode::Internal, "{} is not a narrow float", type);
  }
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// float8e8m0 is an exponent alone: no sign, no zero, and 0xFF for NaN.
std::uint16_t encode_power_of_two(double value, Overflow overflow) {
  constexpr int kNanCode = 0xFF;
  if (std::isnan(value) || value < 0) return kNanCode;
  int code = 0;
  if (std::isinf(value)) {
    code = kNanCode;
  } else if (value > 0) {
    const double fraction = std::frexp(value, &code);
    code += fraction >= 0.75 ? 127 : 126;
  }
  if (overflow == Overflow::ToInfinityOrNan && (value == 0 || code >= kNanCode)) return kNanCode;
  return static_cast<std::uint16_t>(std::clamp(code, 0, kNanCode - 1));
}

}  // namespace

float decode_narrow_float(DataType type, std::uint16_t bits) {
  if (type == DataType::Float8E8M0) return bits == 0xFF ? kNan : static_cast<float>(power_of_two(bits - 127));
  const FloatLayout layout = layout_of(type);
  if (layout.nan == layout.sign && bits == layout.nan) return kNan;
  const int magnitude = bits & (layout.sign - 1);
  float value = magnitude == layout.infinity ? std::numeric_limits<float>::infinity() : kNan;
  if (magnitude <= layout.largest) {
    const int exponent = std::max(magnitude >> layout.mantissa_bits, 1);
    const int significand = magnitude - ((exponent - 1) << layout.mantissa_bits);
    value = static_cast<float>(significand * power_of_two(exponent - layout.bias - layout.mantissa_bits));
  }
  return (bits & layout.sign) != 0 ? -value : value;
}

std::uint16_t encode_narrow_float(DataType type, double value, Overflow overflow) {
  if (type == DataType::Float8E8M0) return encode_power_of_two(value, overflow);
  const FloatLayout layout = layout_of(type);
  const std::uint16_t sign = std::signbit(value) ? layout.sign : 0;
  if (std::isnan(value)) return bit_width(type) < 8 ? sign ^ layout.sign : sign | layout.nan;

  // A significand that rounds up to the next power of two carries into the exponent by itself.
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int stored_exponent = static_cast<int>(std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1023;
  const int exponent = std::max(stored_exponent, 1 - layout.bias);
  const auto significand =
      static_cast<int>(std::rint(magnitude * power_of_two(layout.mantissa_bits - exponent)));
  const int code = ((exponent + layout.bias - 1) << layout.mantissa_bits) + significand;

  if (code > layout.largest) {
    const int bits = bit_width(type);
    if (bits < 8 || (bits == 8 && overflow == Overflow::Saturate)) return sign | layout.largest;
    return sign | (layout.infinity != kNoInfinity ? layout.infinity : layout.nan);
  }
  if (code == 0 && layout.nan == layout.sign) return 0;
  return static_cast<std::uint16_t>(sign | code);
}

}  // namespace tercel
