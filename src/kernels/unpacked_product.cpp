#include "kernels/unpacked_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unpacked_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/lane_sums-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

// A tile has four sums in each row, and as many in all as a tile of the GEMM.
constexpr int kMostUnpackedRows = kTileRows * kTileVectors / kRowSums;

/// For a `b` whose columns are runs of memory: each result is a dot product.
template <int kRows>
void dot_with_columns(const UnpackedProduct p) {
  for (int64_t column = 0; column < p.columns; column += kRowSums) {
    const int64_t count = std::min<int64_t>(kRowSums, p.columns - column);
    const float* columns[kRowSums];
    Vec sums[kRows][kRowSums];
    TERCEL_UNROLL for (int i = 0; i < kRowSums; ++i) {
      // The last column stands in for those past the end.
      columns[i] = p.b.at(0, column + std::min<int64_t>(i, count - 1));
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) sums[r][i] = splat(0);
    }
    const auto add_products = [&](int64_t k, int64_t available) HWY_ATTR {
      Vec factors[kRows];
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) factors[r] = load_up_to(p.a.at(r, 0) + k, available);
      TERCEL_UNROLL for (int i = 0; i < kRowSums; ++i) {
        const Vec b = load_up_to(columns[i] + k, available);
        TERCEL_UNROLL for (int r = 0; r < kRows; ++r) sums[r][i] = hn::MulAdd(factors[r], b, sums[r][i]);
      }
    };
    int64_t k = 0;
    for (; k + kLanes <= p.depth; k += kLanes) add_products(k, kLanes);
    if (k < p.depth) add_products(k, p.depth - k);

    TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
      float* c = p.c.at(r, 0) + column;
      std::array<float, kRowSums> totals;
      const bool is_plain_store = count == kRowSums && !p.accumulates;
      store_lane_sums(sums[r], is_plain_store ? c : totals.data());
      for (int64_t i = 0; !is_plain_store && i < count; ++i)
        c[i] = p.accumulates ? c[i] + totals[i] : totals[i];
    }
  }
}

/// `kVectors` vectors of columns, of which the last has `last` columns.
template <int kRows, int kVectors>
HWY_INLINE void sum_rows_tile(const UnpackedProduct& p, int64_t column, int64_t last) {
  Vec sums[kRows][kVectors];
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = splat(0);
  }
  for (int64_t k = 0; k < p.depth; ++k) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vec b = load_up_to(p.b.at(k, 0) + column + v * kLanes, v + 1 < kVectors ? kLanes : last);
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] =
          hn::MulAdd(splat(p.a.at(r, 0)[k]), b, sums[r][v]);
    }
  }
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
      float* c = p.c.at(r, 0) + column + v * kLanes;
      const int64_t available = v + 1 < kVectors ? kLanes : last;
      store_up_to(p.accumulates ? hn::Add(sums[r][v], load_up_to(c, available)) : sums[r][v], c, available);
    }
  }
}

/// For a `b` whose rows are runs of memory: each row of the result is a weighted sum of them.
template <int kRows>
void sum_rows(const UnpackedProduct p) {
  int64_t column = 0;
  for (; column + kRowSums * kLanes <= p.columns; column += kRowSums * kLanes)
    sum_rows_tile<kRows, kRowSums>(p, column, kLanes);
  for (; column + 2 * kLanes <= p.columns; column += 2 * kLanes) sum_rows_tile<kRows, 2>(p, column, kLanes);
  for (; column < p.columns; column += kLanes) sum_rows_tile<kRows, 1>(p, column, p.columns - column);
}

template <int kRows>
void multiply_few_rows(const UnpackedProduct& tile) {
  if constexpr (kRows > 1) {
    if (tile.rows < kRows) return multiply_few_rows<kRows - 1>(tile);
  }
  if (tile.b.column_stride == 1) return sum_rows<kRows>(tile);
  dot_with_columns<kRows>(tile);
}

}  // namespace

void multiply_unpacked(const UnpackedProduct& product) {
  const TileHeights heights(product.rows, kMostUnpackedRows);
  UnpackedProduct tile = product;
  for (int64_t i = 0, row = 0; i < heights.tiles; ++i, row += tile.rows) {
    tile.a = product.a.from(row, 0);
    tile.c = product.c.from(row, 0);
    tile.rows = heights.height + (i < heights.taller ? 1 : 0);
    multiply_few_rows<kMostUnpackedRows>(tile);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(multiply_unpacked);

void multiply_unpacked(const UnpackedProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_unpacked)(product); }

}  // namespace tercel::kernels
#endif
