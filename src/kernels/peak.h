// Loops that do nothing but reach the machine's limits, for timing.
#pragma once

#include <cstdint>

namespace tercel::kernels {

/// Does about `operations` floating-point operations, in as many independent chains as a GEMM tile has.
void multiply_and_add(std::int64_t operations);

/// The same with the quickest product of bytes, whether or not that would be exact.
void multiply_and_add_bytes(std::int64_t operations);

/// What the `count` of `read_floats` must be a multiple of.
inline constexpr std::int64_t kReadFloats = 256;
/// Reads the floats from first to last, `passes` times.
void read_floats(const float* x, std::int64_t count, std::int64_t passes);

}  // namespace tercel::kernels
