#pragma once

#include <cstdint>

namespace tercel::kernels {

/// Turns each of `pairs` pairs of floats by its own angle. A pair is two neighbours if `interleaved`, and
/// otherwise has one float in each half. `y` may be `x`.
void rotate_pairs(const float* x, const float* cosines, const float* sines, std::int64_t pairs,
                  bool interleaved, float* y);

/// The same for pairs with one float in each half, where each float has a cosine and a sine of its own.
void rotate_halves(const float* x, const float* cosines, const float* sines, std::int64_t pairs, float* y);

}  // namespace tercel::kernels
