// The rounding error of a running float sum grows with its length, until small terms are lost altogether. So
// a long sum is made of the sums of blocks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tercel::kernels {

/// The limit is a 3x3 convolution of 512 channels. Up to there, random terms lose about one part in a
/// million.
constexpr bool is_long_sum(std::int64_t terms) { return terms > 4608; }

/// The error is least with as many blocks as terms in each, but short blocks would cost time.
inline std::int64_t terms_per_block(std::int64_t terms) {
  return std::max<std::int64_t>(1024, std::llround(std::sqrt(static_cast<double>(terms))));
}

}  // namespace tercel::kernels
