// Element-wise work on quantised numbers. Each result equals the plain operators', bit for bit.
#pragma once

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
  float low = 0;
  float high = 0;
};

/// The range of `x` and 0, without NaN.
FloatRange range_with_zero(const float* x, std::int64_t count);

/// The fewest and the most planes that `interleave_planes` takes.
inline constexpr std::int64_t kFewestPlanes = 2;
inline constexpr std::int64_t kMostPlanes = 4;

/// `y[i * planes + p] = x[p * stride + i]`, as when an image goes channels-last.
void interleave_planes(const std::uint8_t* x, std::int64_t stride, std::int64_t planes, std::int64_t count,
                       std::uint8_t* y);

}  // namespace tercel::kernels
