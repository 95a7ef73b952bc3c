#include "kernels/int8/transpose.h"

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/transpose.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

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

/// The reverse, for dense rows of two to four columns. Returns how many rows it took.
int64_t separate_planes(const uint8_t* x, uint8_t* y, int64_t stride, int64_t rows, int64_t planes) {
  int64_t i = 0;
  for (; i + kByteLanes <= rows; i += kByteLanes) {
    hn::Vec<decltype(kBytes)> parts[4] = {hn::Zero(kBytes), hn::Zero(kBytes), hn::Zero(kBytes),
                                          hn::Zero(kBytes)};
    if (planes == 2) hn::LoadInterleaved2(kBytes, x + 2 * i, parts[0], parts[1]);
    if (planes == 3) hn::LoadInterleaved3(kBytes, x + 3 * i, parts[0], parts[1], parts[2]);
    if (planes == 4) hn::LoadInterleaved4(kBytes, x + 4 * i, parts[0], parts[1], parts[2], parts[3]);
    for (int64_t p = 0; p < planes; ++p) hn::StoreU(parts[p], kBytes, y + p * stride + i);
  }
  return i;
}

#if HWY_TARGET != HWY_SCALAR
/// Interleaving the first half of the rows with the second, once for each bit of their number, transposes
/// them.
template <class T>
HWY_INLINE void transpose_square(const T* x, int64_t x_stride, T* y, int64_t y_stride) {
  constexpr int kSide = 16 / sizeof(T);
  constexpr int kRounds = std::countr_zero(unsigned{kSide});
  constexpr hn::Full128<T> kRow;
  hn::Vec128<T> rows[2][kSide];
  TERCEL_UNROLL for (int i = 0; i < kSide; ++i) rows[0][i] = hn::LoadU(kRow, x + i * x_stride);
  TERCEL_UNROLL for (int round = 0; round < kRounds; ++round) {
    const auto& from = rows[round % 2];
    TERCEL_UNROLL for (int i = 0; i < kSide / 2; ++i) {
      rows[1 - round % 2][2 * i] = hn::InterleaveLower(kRow, from[i], from[i + kSide / 2]);
      rows[1 - round % 2][2 * i + 1] = hn::InterleaveUpper(kRow, from[i], from[i + kSide / 2]);
    }
  }
  TERCEL_UNROLL for (int i = 0; i < kSide; ++i) hn::StoreU(rows[kRounds % 2][i], kRow, y + i * y_stride);
}
#endif

template <class T>
void transpose_plane(const T* x, int64_t x_stride, T* y, int64_t y_stride, int64_t rows, int64_t columns) {
#if HWY_TARGET != HWY_SCALAR
  if (constexpr int64_t kSide = 16 / sizeof(T); std::min(rows, columns) >= kSide) {
    // The last squares overlap those before them.
    for (int64_t next_row = 0; next_row < rows; next_row += kSide) {
      const int64_t row = std::min(next_row, rows - kSide);
      for (int64_t next_column = 0; next_column < columns; next_column += kSide) {
        const int64_t column = std::min(next_column, columns - kSide);
        transpose_square(x + row * x_stride + column, x_stride, y + column * y_stride + row, y_stride);
      }
    }
    return;
  }
#endif
  int64_t first_row = 0;
  int64_t first_column = 0;
  if constexpr (sizeof(T) == 1) {
    if (rows >= 2 && rows <= 4 && y_stride == rows)
      first_column = interleave_planes(x, x_stride, y, rows, columns);
    if (columns >= 2 && columns <= 4 && x_stride == columns)
      first_row = separate_planes(x, y, y_stride, rows, columns);
  }
  for (int64_t column = first_column; column < columns; ++column) {
    for (int64_t row = first_row; row < rows; ++row)
      std::memcpy(y + column * y_stride + row, x + row * x_stride + column, sizeof(T));
  }
}

}  // namespace

void transpose_narrow(int64_t bytes, const void* x, int64_t x_stride, void* y, int64_t y_stride, int64_t rows,
                      int64_t columns) {
  if (bytes == 1)
    return transpose_plane(static_cast<const uint8_t*>(x), x_stride, static_cast<uint8_t*>(y), y_stride, rows,
                           columns);
  transpose_plane(static_cast<const uint16_t*>(x), x_stride, static_cast<uint16_t*>(y), y_stride, rows,
                  columns);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(transpose_narrow);

void transpose_bytes(const void* source, std::int64_t source_stride, void* target, std::int64_t target_stride,
                     std::int64_t rows, std::int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_narrow)(1, source, source_stride, target, target_stride, rows, columns);
}

void transpose_halves(const void* source, std::int64_t source_stride, void* target,
                      std::int64_t target_stride, std::int64_t rows, std::int64_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_narrow)(2, source, source_stride, target, target_stride, rows, columns);
}

}  // namespace tercel::kernels
#endif
