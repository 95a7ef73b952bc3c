// Element-wise work on quantised numbers. Each result equals the plain operators', bit for bit.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/int8/requantization.h"

namespace tercel::kernels {

/// `y` may be `x`.
void look_up(const ByteTable& table, const std::uint8_t* x, std::uint8_t* y, std::int64_t count);

/// `y` may be an input that is not broadcast.
void combine(const ByteBinary& binary, const BroadcastBlock& block, const std::uint8_t* a,
             const std::uint8_t* b, std::uint8_t* y);

enum class StoredType { UInt8, Int8, UInt16, Int16 };

/// A run of quantised numbers.
struct QuantizedRun {
  StoredType type;
  std::int64_t count;
  const float* scales;
  const float* zero_points;
  /// Whether each element has a scale and a zero point of its own.
  bool varies = false;
};

void quantize(const QuantizedRun& run, const float* x, void* y);
void dequantize(const QuantizedRun& run, const void* x, float* y);

struct FloatRange {
  void include(FloatRange other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }

  float low = 0;
  float high = 0;
};

/// The range of `x` and 0, without NaN.
FloatRange range_with_zero(const float* x, std::int64_t count);

}  // namespace tercel::kernels
