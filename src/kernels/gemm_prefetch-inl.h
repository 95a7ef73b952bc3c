// Brings what a GEMM needs next into the level 2 cache while its tiles compute, for any format.
#if defined(TERCEL_KERNELS_GEMM_PREFETCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_GEMM_PREFETCH_INL_H
#undef TERCEL_KERNELS_GEMM_PREFETCH_INL_H
#else
#define TERCEL_KERNELS_GEMM_PREFETCH_INL_H
#endif

#include <span>

#include "base/arithmetic.h"
#include "base/cache_size.h"
#include "kernels/gemm.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// The products that a tile sums between two calls of `Prefetch::advance`.
inline constexpr int64_t kFetchInterval = 64;

/// Fetches what comes next from memory, a little with each product.
struct Prefetch {
  HWY_INLINE void advance(int64_t products) {
    for (due += products * step; done < due; done += kCacheLineBytes) __builtin_prefetch(start + done, 0, 2);
  }

  const char* start = nullptr;
  /// In bytes, as are the others.
  int64_t step = 0;
  int64_t due = 0;
  int64_t done = 0;
};

/// Fetches the first cache line of each row of a tile.
template <int kRows, class T>
HWY_INLINE void fetch_tile(const T* tile, int64_t stride) {
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r, tile = opaque(tile + stride)) __builtin_prefetch(tile, 0, 2);
}

/// The next panel, spread over the `tiles` that use this one.
HWY_INLINE Prefetch prefetch_panel(const Gemm& problem, const PanelLayout& panel, int64_t column,
                                   int64_t tiles) {
  if (column >= problem.columns) return {};
  return {static_cast<const char*>(problem.packed_b) +
              column / panel.width * panel.bytes(panel_depth(problem, panel)),
          ceil_div(panel.row_bytes, tiles)};
}

/// Of the rows that follow `block`, the share that the columns from `begin` to `end` are of `columns`. The
/// rows must lie end to end, and go through tiles of at most `height` rows.
template <class Input>
HWY_INLINE Prefetch prefetch_rows(std::span<const Input* const> block, int64_t depth, int64_t height,
                                  int64_t begin, int64_t end, int64_t columns) {
  return {reinterpret_cast<const char*>(block.back() + depth + std::ssize(block) * depth * begin / columns),
          height * int64_t{sizeof(Input)} * (end - begin) / columns + 1};
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
