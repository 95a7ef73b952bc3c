#include "kernels/typed_product.h"

#include <cstring>

#include "base/arithmetic.h"
#include "kernels/long_sum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/typed_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// The compiler's own vectors, since Highway cannot multiply 64-bit integers.
template <class T, int kBytes = std::max<int>(kLanes * sizeof(float), 16)>
struct Pack {
  using Type [[gnu::vector_size(kBytes)]] = T;
  static constexpr int64_t kSize = kBytes / sizeof(T);

  static HWY_INLINE Type load(const T* from) {
    Type value;
    std::memcpy(&value, from, kBytes);
    return value;
  }

  static HWY_INLINE T sum(Type value) {
    if constexpr (kSize == 2) {
      return value[0] + value[1];
    } else {
      using Half = Pack<T, kBytes / 2>;
      typename Half::Type halves[2];
      std::memcpy(halves, &value, kBytes);
      return Half::sum(halves[0] + halves[1]);
    }
  }
};

template <class T, Pairing kPairing>
struct Products {
  using V = typename Pack<T>::Type;
  using Product = TypedProduct<T>;
  static constexpr int64_t kSize = Pack<T>::kSize;
  static constexpr int64_t kWidth = kTileVectors * kSize;
  static constexpr int kFew = 4;

  template <class A, class B>
  static HWY_INLINE auto term(A a, B b) {
    if constexpr (kPairing == Pairing::Product) return a * b;
    if constexpr (kPairing == Pairing::SquaredDifference) return (a - b) * (a - b);
  }

  /// One run against `kFew` others. `depth` is at least a vector.
  static HWY_INLINE void dots(const T* one, const std::array<const T*, kFew>& others, int64_t depth,
                              T* results) {
    constexpr int64_t kBlock = 256 * kSize;
    std::array<std::conditional_t<std::is_floating_point_v<T>, double, T>, kFew> totals{};
    V lanes;
    TERCEL_UNROLL for (int i = 0; i < kSize; ++i) lanes[i] = static_cast<T>(i);
    for (int64_t k = 0; k < depth;) {
      const int64_t end = std::min(k + kBlock, depth);
      V sums[kFew] = {};
      for (; k + kSize <= end; k += kSize) {
        TERCEL_UNROLL for (int i = 0; i < kFew; ++i) sums[i] +=
            term(Pack<T>::load(one + k), Pack<T>::load(others[i] + k));
      }
      // The last vector overlaps the one before it.
      const auto is_new = lanes >= static_cast<T>(kSize - (end - k));
      TERCEL_UNROLL for (int i = 0; i < kFew; ++i) {
        const V last = term(Pack<T>::load(one + end - kSize), Pack<T>::load(others[i] + end - kSize));
        totals[i] += Pack<T>::sum(sums[i] + (is_new ? last : V{}));
      }
      k = end;
    }
    for (int i = 0; i < kFew; ++i) results[i] = static_cast<T>(totals[i]);
  }

  /// For a few columns, where both sides run along the depth.
  static void by_dots(const Product& p) {
    for (int64_t row = 0; row < p.rows; row += kFew) {
      std::array<const T*, kFew> rows;
      for (int i = 0; i < kFew; ++i) rows[i] = p.a.at(std::min(row + i, p.rows - 1), 0);
      for (int64_t column = 0; column < p.columns; ++column) {
        std::array<T, kFew> results;
        dots(p.b.at(0, column), rows, p.depth, results.data());
        for (int64_t i = 0; i < std::min<int64_t>(kFew, p.rows - row); ++i)
          *p.c.at(row + i, column) = results[i];
      }
    }
  }

  /// For a few rows: the rows of `b` stream past a row of sums.
  static void by_rows(const Product& p) {
    constexpr int64_t kBlock = 1024;
    std::array<T, kBlock> sums;
    for (int64_t item = 0; item < p.rows * ceil_div(p.columns, kBlock); ++item) {
      const int64_t row = item % p.rows;
      const int64_t column = item / p.rows * kBlock;
      const int64_t width = std::min(kBlock, p.columns - column);
      T* c = p.c.at(row, column);
      std::fill_n(c, width, 0);
      for (int64_t k = 0; k < p.depth;) {
        const int64_t end = std::min(k + terms_per_block(p.depth), p.depth);
        std::fill_n(sums.begin(), width, 0);
        for (; k + kFew <= end; k += kFew) add_rows<kFew>(p, row, k, column, width, sums.data());
        for (; k < end; ++k) add_rows<1>(p, row, k, column, width, sums.data());
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) c[i] += sums[i];
      }
    }
  }

  template <int kCount>
  static HWY_INLINE void add_rows(const Product& p, int64_t row, int64_t k, int64_t column, int64_t width,
                                  T* sums) {
    T factors[kCount];
    TERCEL_UNROLL for (int r = 0; r < kCount; ++r) factors[r] = *p.a.at(row, k + r);
    const T* b = p.b.at(k, column);
    const int64_t stride = p.b.row_stride;
#pragma omp simd
    for (int64_t i = 0; i < width; ++i) {
      T sum = sums[i];
      TERCEL_UNROLL for (int r = 0; r < kCount; ++r) sum += term(factors[r], b[r * stride + i]);
      sums[i] = sum;
    }
  }

  /// Adds the products of up to `kTileRows` rows and a panel to `p.c`, or stores them.
  static HWY_INLINE void tile(const Product& p, const T* panel, bool accumulates) {
    V sums[kTileRows][kTileVectors] = {};
    const T* rows[kTileRows];
    TERCEL_UNROLL for (int r = 0; r < kTileRows; ++r) rows[r] = p.a.at(std::min<int64_t>(r, p.rows - 1), 0);
    const int64_t step = p.a.column_stride;
#pragma GCC unroll 2
    for (int64_t k = 0, at = 0; k < p.depth; ++k, at += step, panel += kWidth) {
      TERCEL_UNROLL for (int r = 0; r < kTileRows; ++r) {
        TERCEL_UNROLL for (int v = 0; v < kTileVectors; ++v) sums[r][v] +=
            term(rows[r][at], Pack<T>::load(panel + v * kSize));
      }
    }
    std::array<T, kTileRows * kWidth> results;
    TERCEL_UNROLL for (int i = 0; i < kTileRows * kTileVectors; ++i) {
      const V sum = sums[i / kTileVectors][i % kTileVectors];
      std::memcpy(&results[i * kSize], &sum, sizeof(sum));
    }
    for (int64_t r = 0; r < p.rows; ++r) {
      T* c = p.c.at(r, 0);
      if (HWY_LIKELY(p.c.column_stride == 1 && p.columns == kWidth)) {
        if (!accumulates) std::fill_n(c, kWidth, 0);
#pragma omp simd
        for (int64_t i = 0; i < kWidth; ++i) c[i] += results[r * kWidth + i];
        continue;
      }
      for (int64_t i = 0; i < p.columns; ++i, c += p.c.column_stride)
        *c = (accumulates ? *c : 0) + results[r * kWidth + i];
    }
  }

  static void pack(const StridedMatrix<const T> b, int64_t depth, int64_t columns, T* panel) {
    if (b.column_stride == 1 && columns == kWidth) {
      for (int64_t k = 0; k < depth; ++k) std::memcpy(panel + k * kWidth, b.at(k, 0), kWidth * sizeof(T));
      return;
    }
    // The last column stands in for those past the end.
    for (int64_t j = 0; j < kWidth; ++j) {
      const T* from = b.at(0, std::min(j, columns - 1));
#pragma GCC unroll 8
      for (int64_t k = 0; k < depth; ++k) panel[k * kWidth + j] = from[k * b.row_stride];
    }
  }

  static void by_tiles(const Product& p) {
    constexpr int64_t kDepth = 256;
    alignas(64) std::array<T, kDepth * kWidth> panel;
    for (int64_t k = 0; k < p.depth; k += kDepth) {
      for (int64_t column = 0; column < p.columns; column += kWidth) {
        Product part{.depth = std::min(kDepth, p.depth - k), .columns = std::min(kWidth, p.columns - column)};
        pack(p.b.from(k, column), part.depth, part.columns, panel.data());
        for (int64_t row = 0; row < p.rows; row += kTileRows) {
          part.a = p.a.from(row, k);
          part.c = p.c.from(row, column);
          part.rows = std::min<int64_t>(kTileRows, p.rows - row);
          tile(part, panel.data(), k > 0);
        }
      }
    }
  }

  /// The way is chosen for the whole, so that threads do not change a result.
  static void multiply(const Product& whole, const Product& part) {
    const bool has_runs = whole.a.column_stride == 1 && whole.b.row_stride == 1 && whole.depth >= kSize;
    if (has_runs && whole.columns <= std::min(whole.rows, kWidth / 2)) return by_dots(part);
    // Both pairings are symmetric, so the sides may swap.
    const auto turned = [](auto m) { return decltype(m){m.data, m.column_stride, m.row_stride}; };
    const Product swapped{turned(part.b), turned(part.a), turned(part.c),
                          part.columns,   part.depth,     part.rows};
    if (has_runs && whole.rows <= kWidth / 2) return by_dots(swapped);
    if (whole.b.column_stride == 1 && whole.rows < kFew) return by_rows(part);
    // Packing a side that runs along the depth is slow, so it should be the smaller one.
    by_tiles(has_runs && 2 * whole.rows < std::min(whole.columns, whole.depth) ? swapped : part);
  }
};

template <class T>
void multiply_typed(const TypedProduct<T>& whole, int64_t row_begin, int64_t row_end, int64_t column_begin,
                    int64_t column_end) {
  const TypedProduct<T> part{whole.a.from(row_begin, 0),
                             whole.b.from(0, column_begin),
                             whole.c.from(row_begin, column_begin),
                             row_end - row_begin,
                             whole.depth,
                             column_end - column_begin};
  if constexpr (std::is_floating_point_v<T>) {
    if (whole.pairing == Pairing::SquaredDifference)
      return Products<T, Pairing::SquaredDifference>::multiply(whole, part);
  }
  Products<T, Pairing::Product>::multiply(whole, part);
}

}  // namespace

const TypedProductKernels* typed_product_table() {
  static constexpr TypedProductKernels kAll{multiply_typed<float>, multiply_typed<double>,
                                            multiply_typed<std::uint32_t>, multiply_typed<std::uint64_t>};
  return &kAll;
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(typed_product_table);

const TypedProductKernels& typed_product_kernels() { return *HWY_DYNAMIC_DISPATCH(typed_product_table)(); }

}  // namespace tercel::kernels
#endif
