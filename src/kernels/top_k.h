#pragma once

#include <cstdint>

namespace tercel::kernels {

inline constexpr std::int64_t kMostRanked = 8;

/// For each of `columns` columns, the rows of its `k` largest or smallest floats, in order: `positions` is
/// [k, columns]. Rows start `stride` apart, and number from `k` to 2^31. NaN is the largest, and ties go to
/// the first.
void rank_columns(const float* x, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                  std::int64_t k, bool largest, std::int32_t* positions);

}  // namespace tercel::kernels
