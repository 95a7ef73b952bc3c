// Conversions between float32 and the two floats of 16 bits.
#pragma once

#include <cstdint>

namespace tercel::kernels {

enum class HalfFormat { Float16, BFloat16 };

/// Exact. `halves` may have any alignment.
void widen_halves(HalfFormat format, const void* halves, float* y, std::int64_t count);

/// Rounds to nearest, ties to even. What is too large becomes infinite, and a NaN stays one.
void round_to_halves(HalfFormat format, const float* x, void* halves, std::int64_t count);

}  // namespace tercel::kernels
