// The loops of a GEMM around its tile: over blocks of rows, then panels, then tiles. They serve every format
// through a `Tile`, which has these members:
//
//     Input                        the elements of the left-hand side
//     kPanel                       its `PanelLayout`, which is `kTileVectors` vectors of sums wide
//     most_rows(vectors)           the height of the tallest tile of that width
//     kMultiply<kRows, kVectors>   the `StripFunction` for tiles of that size
//     with_panels(strip, vectors, tiles, multiply)   calls `multiply` on the strip, or on each part of its
//     depth
#if defined(TERCEL_KERNELS_GEMM_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_GEMM_LOOPS_INL_H
#undef TERCEL_KERNELS_GEMM_LOOPS_INL_H
#else
#define TERCEL_KERNELS_GEMM_LOOPS_INL_H
#endif

#include <span>
#include <utility>

#include "kernels/gemm_blocking-inl.h"
#include "kernels/gemm_strip-inl.h"
#include "kernels/long_sum.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

template <class Tile>
using StripOf = Strip<typename Tile::Input>;

template <class Tile, int kVectors, int... kHeights>
constexpr auto strips_of_heights(std::integer_sequence<int, kHeights...> /*rows*/) {
  return std::array<StripFunction<typename Tile::Input>, Tile::most_rows(1)>{
      Tile::template kMultiply<kHeights + 1, kVectors>...};
}

template <class Tile, int kVectors>
constexpr auto strips_of_width() {
  return strips_of_heights<Tile, kVectors>(std::make_integer_sequence<int, Tile::most_rows(kVectors)>());
}

/// By vectors less one, and then by rows less one.
template <class Tile>
inline constexpr std::array kStripFunctions{strips_of_width<Tile, 1>(), strips_of_width<Tile, 2>(),
                                            strips_of_width<Tile, 3>()};

template <class Input>
void find_rows(const GemmRows& a, int64_t first, int64_t count, const Input** rows) {
  const Input* data = a.first<Input>();
  if (a.rows_per_line == 0) {
    for (int64_t i = 0; i < count; ++i) rows[i] = data + (first + i) * a.stride;
    return;
  }
  int64_t x = first % a.rows_per_line;
  int64_t line = first / a.rows_per_line % a.lines_per_image;
  int64_t image = first / a.rows_per_line / a.lines_per_image;
  for (int64_t i = 0; i < count; x = 0) {
    const Input* row = data + image * a.image_stride + line * a.line_stride + x * a.stride;
    const int64_t end = std::min(i + a.rows_per_line - x, count);
#pragma GCC unroll 4
    for (; i < end; ++i, row += a.stride) rows[i] = row;
    if (++line == a.lines_per_image) {
      line = 0;
      ++image;
    }
  }
}

/// Spanning several panels gives a single row enough independent sums.
template <class Tile>
void multiply_row(const Gemm& problem, int64_t row, const typename Tile::Input* data, int64_t column,
                  int64_t column_end) {
  StripOf<Tile> strip{problem, &data, row, 1, column};
  const auto take = [&](int vectors, StripFunction<typename Tile::Input> multiply) {
    for (; column_end - strip.column > (vectors - 1) * kLanes; strip.column += vectors * kLanes)
      Tile::with_panels(strip, vectors, 1, multiply);
  };
  take(8, Tile::template kMultiply<1, 8>);
  take(4, Tile::template kMultiply<1, 4>);
  take(2, Tile::template kMultiply<1, 2>);
  take(1, Tile::template kMultiply<1, 1>);
}

/// Some rows against some columns.
template <class Input>
struct RowBlock {
  const Gemm& problem;
  int64_t first_row;
  std::span<const Input* const> rows;
  int64_t column_begin;
  int64_t column_end;
  /// An earlier block has left them in the cache.
  bool has_weights;
  bool fetches_result;
};

/// What to fetch while the block meets the panel at `column`: the next panel or, if the weights are in the
/// cache, a share of the next block's rows.
template <class Tile>
Prefetch prefetch_for(const RowBlock<typename Tile::Input>& block, const TileHeights& heights, int64_t column,
                      int64_t next_column) {
  if (!block.has_weights) return prefetch_panel(block.problem, Tile::kPanel, next_column, heights.tiles);
  const GemmRows& a = block.problem.a;
  const int64_t depth = a.segments * a.depth;
  if (a.rows_per_line != 0 || a.stride != depth || block.first_row + std::ssize(block.rows) >= a.count)
    return {};
  return prefetch_rows(block.rows, depth, heights.height + 1, column - block.column_begin,
                       next_column - block.column_begin, block.column_end - block.column_begin);
}

template <class Tile>
void multiply_block(const RowBlock<typename Tile::Input>& block) {
  const Gemm& problem = block.problem;
  const int64_t rows = std::ssize(block.rows);
  const TileHeights usual(rows, Tile::most_rows(kTileVectors));
  for (int64_t column = block.column_begin; column < block.column_end;) {
    const int64_t left = ceil_div(block.column_end - column, kLanes);
    const int64_t vectors = left > kTileVectors + 1 ? kTileVectors : left;
    const TileHeights heights =
        vectors > kTileVectors ? TileHeights(rows, Tile::most_rows(kTileVectors + 1)) : usual;
    const int64_t next_column = column + vectors * kLanes;
    StripOf<Tile> strip{problem,         block.rows.data(),
                        block.first_row, heights.taller,
                        column,          prefetch_for<Tile>(block, heights, column, next_column)};
    if (block.fetches_result) {
      strip.lookahead =
          (next_column < block.column_end ? next_column : rows * problem.c_stride + block.column_begin) -
          column;
    }
    const auto& functions = kStripFunctions<Tile>[vectors - 1];
    Tile::with_panels(strip, vectors, heights.tiles, [&](StripOf<Tile> part) {
      if (heights.taller > 0) functions[heights.height](part);
      part.rows += heights.taller_rows();
      part.first_row += heights.taller_rows();
      part.tiles = heights.tiles - heights.taller;
      part.prefetch.due = part.prefetch.done =
          heights.taller * part.problem.a.segments * part.problem.a.depth * part.prefetch.step;
      functions[heights.height - 1](part);
    });
    column = next_column;
  }
}

template <class Tile>
HWY_NOINLINE void multiply_blocks(const Gemm& problem, int64_t row_begin, int64_t row_end,
                                  int64_t column_begin, int64_t column_end) {
  using Input = typename Tile::Input;
  const int64_t columns = column_end - column_begin;
  const Blocking blocking = choose_blocking<Tile>(problem, row_end - row_begin, columns);
  std::array<const Input*, kMostBlockTiles * Tile::most_rows(kTileVectors)> starts;
  for (int64_t first = row_begin; first < row_end; first += blocking.block_rows) {
    const int64_t rows = std::min(blocking.block_rows, row_end - first);
    find_rows(problem.a, first, rows, starts.data());
    if (rows == 1) {
      multiply_row<Tile>(problem, first, starts[0], column_begin, column_end);
    } else {
      multiply_block<Tile>({problem, first, std::span(starts).first(rows), column_begin, column_end,
                            first > row_begin && blocking.keeps_weights, blocking.fetches_result});
    }

    if (!problem.epilogue.needs_pass()) continue;
    const int64_t rows_per_run = columns == problem.c_stride ? rows : 1;
    for (int64_t row = first; row < first + rows; row += rows_per_run)
      finish_pass(problem.epilogue, problem.c, row * problem.c_stride + column_begin, rows_per_run * columns);
  }
}

/// Computes each sum in one go, which suits integers and sums that are not long.
template <class Tile>
HWY_INLINE void multiply_part(const Gemm& problem, int64_t row_begin, int64_t row_end, int64_t column_begin,
                              int64_t column_end) {
  // A small layer on one sample is over so soon that it should not pay for setting up blocks.
  if (problem.a.count == 1 && row_begin < row_end && !problem.epilogue.needs_pass())
    return multiply_row<Tile>(problem, 0, problem.a.first<typename Tile::Input>(), column_begin, column_end);
  multiply_blocks<Tile>(problem, row_begin, row_end, column_begin, column_end);
}

/// The product over `segments` segments from `segment` on, and of each, `depth` elements from `k` on. It is
/// added to the blocks before it.
inline Gemm block_of_sums(const Gemm& whole, const PanelLayout& panel, int64_t segment, int64_t segments,
                          int64_t k, int64_t depth) {
  Gemm block = whole;
  block.a.offset += k;
  block.a.depth = std::min(depth, whole.a.depth - k);
  block.a.segments = std::min(segments, whole.a.segments - segment);
  if (whole.a.segment_offsets) block.a.segment_offsets += segment;
  block.packed_b =
      static_cast<const char*>(whole.packed_b) + (panel.rows(segment, whole.a.depth) + k) * panel.row_bytes;
  block.packed_depth = panel_depth(whole, panel);
  if (segment > 0 || k > 0)
    block.epilogue = {.residual = static_cast<const float*>(whole.c),
                      .activation = whole.epilogue.activation};
  if (segment + segments < whole.a.segments || k + depth < whole.a.depth) block.epilogue.activation = {};
  return block;
}

/// A long sum is made of the sums of blocks.
template <class Tile>
HWY_NOINLINE void multiply_long_sums(const Gemm& problem, int64_t row_begin, int64_t row_end,
                                     int64_t column_begin, int64_t column_end) {
  const GemmRows& a = problem.a;
  const int64_t terms = round_up(terms_per_block(a.segments * a.depth), Tile::kPanel.depth_group);
  const int64_t depth = std::min(terms, a.depth);
  const int64_t segments = terms / depth;
  for (int64_t segment = 0; segment < a.segments; segment += segments) {
    for (int64_t k = 0; k < a.depth; k += depth) {
      multiply_part<Tile>(block_of_sums(problem, Tile::kPanel, segment, segments, k, depth), row_begin,
                          row_end, column_begin, column_end);
    }
  }
}

/// For a tile that sums floats.
template <class Tile>
void multiply_float_sums(const Gemm& problem, int64_t row_begin, int64_t row_end, int64_t column_begin,
                         int64_t column_end) {
  if (HWY_UNLIKELY(is_long_sum(problem.a.segments * problem.a.depth)))
    return multiply_long_sums<Tile>(problem, row_begin, row_end, column_begin, column_end);
  multiply_part<Tile>(problem, row_begin, row_end, column_begin, column_end);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
