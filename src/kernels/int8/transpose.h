#pragma once

#include <cstdint>

namespace tercel::kernels {

/// As `transpose`, for elements of one byte.
void transpose_bytes(const void* source, std::int64_t source_stride, void* target, std::int64_t target_stride,
                     std::int64_t rows, std::int64_t columns);
/// The same for elements of two bytes.
void transpose_halves(const void* source, std::int64_t source_stride, void* target,
                      std::int64_t target_stride, std::int64_t rows, std::int64_t columns);

}  // namespace tercel::kernels
