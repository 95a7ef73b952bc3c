#pragma once

#include <cstdint>
#include <span>

namespace tercel::kernels {

struct StridedRows {
  const void* data = nullptr;
  std::int64_t stride = 0;
};

/// Each row of `y` takes one element from the same row of each source in turn, `count` times.
void interleave(std::span<const StridedRows> sources, std::int64_t rows, std::int64_t count, float* y);
void interleave(std::span<const StridedRows> sources, std::int64_t rows, std::int64_t count, std::uint8_t* y);

}  // namespace tercel::kernels
