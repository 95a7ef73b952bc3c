// The rules that fit a matrix product to the caches, for each instruction set.
#if defined(TERCEL_KERNELS_GEMM_BLOCKING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_GEMM_BLOCKING_INL_H
#undef TERCEL_KERNELS_GEMM_BLOCKING_INL_H
#else
#define TERCEL_KERNELS_GEMM_BLOCKING_INL_H
#endif

#include "base/arithmetic.h"
#include "base/cache_size.h"
#include "kernels/gemm.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

inline constexpr int64_t kFewestBlockRows = 10 * kTileRows;
inline constexpr int64_t kMostBlockRows = 32 * kTileRows;
// A right-hand side this small stays in the level 1 cache.
inline constexpr int64_t kResidentFloats = 4 * 1024;
// A tile of shorter sums has no time to spare for prefetching results.
inline constexpr int64_t kShortDepth = 32;

/// How the rows of a product go through the level 2 cache: in blocks, each of which meets every panel in
/// turn.
struct Blocking {
  HWY_INLINE Blocking(const Gemm& problem, int64_t rows, int64_t columns) : block_rows(rows) {
    const GemmRows& a = problem.a;
    const int64_t cache = level2_cache_bytes() / int64_t{sizeof(float)};
    const int64_t weights = a.segments * a.depth * columns;
    const bool has_large_result = a.count * problem.c_stride > cache * 3 / 8;
    fetches_result = has_large_result && a.segments * a.depth >= kShortDepth;
    keeps_weights = weights <= cache * 9 / 16;
    if (rows <= kFewestBlockRows) return;

    // Short blocks read and write in order, but pass over the weights more often. The windows of a
    // convolution overlap, so a row brings little more than one segment into the cache.
    const bool streams = keeps_weights && a.count * (a.depth + problem.c_stride) > cache;
    const int64_t fitting = streams || weights <= kResidentFloats ? 0 : cache * 3 / 8 / a.depth;
    const int64_t most = std::clamp(fitting / kTileRows * kTileRows, kFewestBlockRows, kMostBlockRows);
    if (rows > most) block_rows = round_up(ceil_div(rows, ceil_div(rows, most)), kTileRows);
  }

  int64_t block_rows;
  bool fetches_result;
  /// After the first block, they are still in the cache.
  bool keeps_weights;
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
