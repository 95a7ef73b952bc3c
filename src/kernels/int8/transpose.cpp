#include "kernels/int8/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/transpose.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

[[maybe_unused]] constexpr int64_t kSquareSide = 16;

/// Two to four rows into a dense target, as when an image goes channels-last. Returns how many columns it
/// took.
int64_t interleave_planes(const uint8_t* x, int64_t stride, uint8_t* y, int64_t planes, int64_t columns) {
  int64_t i = 0;
  for (; i + kByteLanes <= columns; i += kByteLanes) {
    const auto plane = [&](int p) HWY_ATTR { return hn::LoadU(kBytes, x + p * stride + i); };
    if (planes == 2) hn::StoreInterleaved2(plane(0), plane(1), kBytes, y + 2 * i);
    if (planes == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), kBytes, y + 3 * i);
    if (planes == 4) hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), kBytes, y + 4 * i);
  }
  return i;
}

#if HWY_TARGET != HWY_SCALAR
/// Interleaving the first half of the rows with the second, four times over, transposes them.
HWY_INLINE void transpose_square(const uint8_t* x, int64_t x_stride, uint8_t* y, int64_t y_stride) {
  constexpr hn::Full128<uint8_t> kRow;
  hn::Vec128<uint8_t> rows[2][kSquareSide];
  TERCEL_UNROLL for (int i = 0; i < kSquareSide; ++i) rows[0][i] = hn::LoadU(kRow, x + i * x_stride);
  TERCEL_UNROLL for (int round = 0; round < 4; ++round) {
    const auto& from = rows[round % 2];
    TERCEL_UNROLL for (int i = 0; i < kSquareSide / 2; ++i) {
      rows[1 - round % 2][2 * i] = hn::InterleaveLower(kRow, from[i], from[i + kSquareSide / 2]);
      rows[1 - round % 2][2 * i + 1] = hn::InterleaveUpper(kRow, from[i], from[i + kSquareSide / 2]);
    }
  }
  TERCEL_UNROLL for (int i = 0; i < kSquareSide; ++i) hn::StoreU(rows[0][i], kRow, y + i * y_stride);
}
#endif

}  // namespace

void transpose_byte_plane(const uint8_t* x, int64_t x_stride, uint8_t* y, int64_t y_stride, int64_t rows,
                          int64_t columns) {
#if HWY_TARGET != HWY_SCALAR
  if (std::min(rows, columns) >= kSquareSide) {
    // The last squares overlap those before them.
    for (int64_t next_row = 0; next_row < rows; next_row += kSquareSide) {
      const int64_t row = std::min(next_row, rows - kSquareSide);
      for (int64_t next_column = 0; next_column < columns; next_column += kSquareSide) {
        const int64_t column = std::min(next_column, columns - kSquareSide);
        transpose_square(x + row * x_stride + column, x_stride, y + column * y_stride + row, y_stride);
      }
    }
    return;
  }
#endif
  const bool are_planes = rows >= 2 && rows <= 4 && y_stride == rows;
  for (int64_t column = are_planes ? interleave_planes(x, x_stride, y, rows, columns) : 0; column < columns;
       ++column) {
    for (int64_t row = 0; row < rows; ++row) y[column * y_stride + row] = x[row * x_stride + column];
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(transpose_byte_plane);

void transpose_bytes(const void* source, std::int64_t source_stride, void* target, std::int64_t target_stride,
                     std::int64_t rows, std::int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_byte_plane)(static_cast<const std::uint8_t*>(source), source_stride,
                                             static_cast<std::uint8_t*>(target), target_stride, rows,
                                             columns);
}

}  // namespace tercel::kernels
#endif
