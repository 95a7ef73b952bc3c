// The rules that fit a matrix product to the caches, for any format.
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

/// Each panel is loaded into the level 1 cache once for a block. Ten tiles make that a small part of its use.
inline constexpr int64_t kFewestBlockTiles = 10;
/// More would save little, and the addresses of a block's rows are kept on the stack.
inline constexpr int64_t kMostBlockTiles = 32;
/// Weights this small take half of a usual level 1 cache. They stay there, so tall blocks would save nothing.
inline constexpr int64_t kResidentBytes = 16 * 1024;
/// A tile of shorter sums has no time to spare for prefetching results.
inline constexpr int64_t kShortDepth = 32;

/// The part of the level 2 cache for a block's rows, or for a result that is to stay there. With the weights'
/// part it comes to 15/16, which leaves a little for all else.
constexpr int64_t room_for_rows(int64_t cache_bytes) { return cache_bytes * 3 / 8; }
/// Larger weights than this are pushed out by the rows before the next block comes to them.
constexpr int64_t room_for_weights(int64_t cache_bytes) { return cache_bytes * 9 / 16; }

/// How the rows of a product go through the level 2 cache: in blocks, each of which meets every panel in
/// turn.
struct Blocking {
  int64_t block_rows;
  /// The result is too large to be in the cache, so each tile prefetches a later tile's part of it.
  bool fetches_result;
  /// After the first block, the weights are still in the cache.
  bool keeps_weights;
};

/// For the part of `problem` that has this many rows and columns.
template <class Tile>
HWY_INLINE Blocking choose_blocking(const Gemm& problem, int64_t rows, int64_t columns) {
  constexpr int64_t kHeight = Tile::most_rows(kTileVectors);
  const GemmRows& a = problem.a;
  const int64_t cache = level2_cache_bytes();
  const int64_t depth = a.segments * a.depth;
  const int64_t weight_bytes = depth * columns * Tile::kPanel.row_bytes / Tile::kPanel.width;
  const int64_t result_row_bytes = problem.c_stride * problem.epilogue.result_bytes();
  Blocking blocking{
      .block_rows = rows,
      .fetches_result = a.count * result_row_bytes > room_for_rows(cache) && depth >= kShortDepth,
      .keeps_weights = weight_bytes <= room_for_weights(cache)};
  if (rows <= kFewestBlockTiles * kHeight) return blocking;

  // The windows of a convolution overlap, so a row brings little more than one segment into the cache.
  const int64_t row_bytes = a.depth * int64_t{sizeof(typename Tile::Input)};
  // Short blocks read and write in order, but pass over the weights more often. That is the better trade
  // when the weights are in a cache and the rows come from memory.
  const bool streams = blocking.keeps_weights && a.count * (row_bytes + result_row_bytes) > cache;
  const int64_t fitting = streams || weight_bytes <= kResidentBytes ? 0 : room_for_rows(cache) / row_bytes;
  const int64_t most = std::clamp(fitting / kHeight, kFewestBlockTiles, kMostBlockTiles) * kHeight;
  // Blocks of equal height, so that the last is not a few rows that pay for a whole pass over the weights.
  if (rows > most) blocking.block_rows = round_up(ceil_div(rows, ceil_div(rows, most)), kHeight);
  return blocking;
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
