#pragma once

#include "kernels/int8/requantization.h"
#include "kernels/pool.h"

namespace tercel::kernels {

/// An average of bytes less `zero_point`, which is then quantised.
struct ByteAverage {
  std::int32_t zero_point = 0;
  ByteOutput y;

  bool operator==(const ByteAverage&) const = default;
};

/// As `pool_row`, on bytes. Without `average` it takes the maximum, which is 0 for an empty window.
void pool_byte_row(const ByteAverage* average, const PoolRowLayout& layout, const PoolSpan& row,
                   const std::uint8_t* image, std::uint8_t* y);

}  // namespace tercel::kernels
