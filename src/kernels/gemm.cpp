#include "kernels/gemm.h"

#include <span>
#include <utility>

#include "base/arithmetic.h"
#include "base/cache_size.h"
#include "kernels/long_sum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/gemm_blocking-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

// An odd last vector joins the panel before it, in tiles of about as many sums.
constexpr int kWideTileRows = kTileRows * kTileVectors / (kTileVectors + 1);

// The products between two bursts of prefetching.
constexpr int64_t kFetchInterval = 64;

constexpr int64_t kNoOffset = 0;

HWY_INLINE int64_t panel_depth(const Gemm& problem) {
  return std::max(problem.packed_depth, problem.a.segments * problem.a.depth);
}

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

/// Tiles of one height, one below the other.
struct Strip {
  const Gemm& problem;
  const float* const* rows;
  int64_t first_row;
  int64_t tiles;
  int64_t column;
  Prefetch prefetch;
  /// From a tile to the one whose result and residual it fetches, in floats, or 0.
  int64_t lookahead = 0;
};

/// `offset` is the tile's place in the result and in the residual. Its last vector has `last` columns.
template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Gemm& problem, Vec (&sums)[kRows][kVectors], int64_t offset, int64_t last) {
  const int64_t stride = problem.c_stride;
  if (const float* residual = problem.epilogue.residual) {
    residual += offset;
    TERCEL_UNROLL for (int r = 0; r < kRows; ++r, residual = opaque(residual + stride)) {
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::Add(sums[r][v], load_up_to(residual + v * kLanes, v + 1 < kVectors ? kLanes : last));
      }
    }
  }
  if (const Activation& activation = problem.epilogue.activation;
      activation.kind == Activation::Kind::Clamp) {
    const Vec low = splat(activation.alpha);
    const Vec high = splat(activation.beta);
    TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) { sums[r][v] = clamp(sums[r][v], low, high); }
    }
  }
  float* c = problem.c + offset;
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r, c = opaque(c + stride)) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
      store_up_to(sums[r][v], c + v * kLanes, v + 1 < kVectors ? kLanes : last);
    }
  }
}

template <int kRows>
HWY_INLINE void fetch_tile(const float* tile, int64_t stride) {
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r, tile = opaque(tile + stride)) __builtin_prefetch(tile, 0, 2);
}

/// More than `kTileVectors` vectors span several panels.
template <int kRows, int kVectors>
HWY_INLINE void add_products(Vec (&sums)[kRows][kVectors], const float* const (&rows)[kRows], int64_t k,
                             const float* panel_row, int64_t panel_floats) {
  Vec weights[kVectors];
  TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
    weights[v] = hn::Load(kFloats, panel_row + v / kTileVectors * panel_floats + v % kTileVectors * kLanes);
  }
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = hn::MulAdd(splat(rows[r][k]), weights[v], sums[r][v]);
    }
  }
}

#if HWY_ARCH_ARM_A64
template <int kLane, int kRows, int kVectors>
HWY_INLINE void add_lane_products(Vec (&sums)[kRows][kVectors], const Vec (&factors)[kRows],
                                  const float* panel_row, int64_t panel_floats) {
  Vec weights[kVectors];
  TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
    weights[v] = hn::Load(kFloats, panel_row + v / kTileVectors * panel_floats + v % kTileVectors * kLanes);
  }
  TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
    TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
      sums[r][v] = hn::MulAdd(weights[v], hn::Broadcast<kLane>(factors[r]), sums[r][v]);
    }
  }
  if constexpr (kLane + 1 < kLanes) {
    add_lane_products<kLane + 1>(sums, factors, panel_row + kPanelWidth, panel_floats);
  }
}

/// As `add_products`, for `k` and the three after it. NEON multiplies by any one lane of a register, so one
/// load from each row serves all four.
template <int kRows, int kVectors>
HWY_INLINE void add_four_products(Vec (&sums)[kRows][kVectors], const float* const (&rows)[kRows], int64_t k,
                                  const float* panel_row, int64_t panel_floats) {
  Vec factors[kRows];
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r) factors[r] = load(rows[r] + k);
  add_lane_products<0>(sums, factors, panel_row, panel_floats);
}
#endif

template <int kRows, int kVectors>
void multiply_strip(const Strip& strip) {
  const Gemm& problem = strip.problem;
  const GemmRows& a = problem.a;
  const int64_t depth = a.depth;
  const int64_t panel_floats = panel_depth(problem) * kPanelWidth;
  const int64_t* first_segment = a.segment_offsets ? a.segment_offsets : &kNoOffset;
  const int64_t* segments_end = first_segment + a.segments;
  const float* panel = problem.packed_b + strip.column / kPanelWidth * panel_floats;
  const int64_t last_columns = problem.columns - strip.column - (kVectors - 1) * kLanes;
  Prefetch prefetch = strip.prefetch;

  alignas(64) std::array<float, kVectors * kLanes> bias;
  for (int v = 0; v < kVectors; ++v) {
    const int64_t at = strip.column + v * kLanes;
    store(problem.epilogue.bias ? load_up_to(problem.epilogue.bias + at, problem.columns - at) : splat(0),
          &bias[v * kLanes]);
  }

  int64_t offset = strip.first_row * problem.c_stride + strip.column;
  const float* const* const rows_end = strip.rows + strip.tiles * kRows;
  for (const float* const* next = strip.rows; next != rows_end; next += kRows) {
    Vec sums[kRows][kVectors];
    const float* rows[kRows];
    TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = next[r];
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) { sums[r][v] = load(&bias[v * kLanes]); }
    }
    if (kRows > 1 && strip.lookahead != 0) {
      fetch_tile<kRows>(problem.c + offset + strip.lookahead, problem.c_stride);
      if (problem.epilogue.residual)
        fetch_tile<kRows>(problem.epilogue.residual + offset + strip.lookahead, problem.c_stride);
    }
    const float* b = panel;
    // The loops are unrolled late, by the pragma, because GCC spills sums from one that is written out.
    if (depth == 1) {
#pragma GCC unroll 4
      for (const int64_t* k = first_segment; k != segments_end; ++k, b += kPanelWidth) {
        add_products(sums, rows, *k, b, panel_floats);
      }
    } else {
      for (const int64_t* segment = first_segment; segment != segments_end; ++segment) {
        for (int64_t k = *segment, end = k + depth; k != end;) {
          const int64_t stop = std::min(end, k + kFetchInterval);
          if constexpr (kRows > 1) prefetch.advance(stop - k);
#if HWY_ARCH_ARM_A64
          for (; k + 4 <= stop; k += 4, b += 4 * kPanelWidth)
            add_four_products(sums, rows, k, b, panel_floats);
#else
#pragma GCC unroll 4
#endif
          for (; k != stop; ++k, b += kPanelWidth) add_products(sums, rows, k, b, panel_floats);
        }
      }
    }
    if (HWY_UNLIKELY(last_columns < kLanes)) {
      finish_tile(problem, sums, offset, last_columns);
    } else {
      finish_tile(problem, sums, offset, kLanes);
    }
    offset += kRows * problem.c_stride;
  }
}

using StripFunction = void (*)(const Strip&);

/// By rows less one.
template <int kVectors, int... kHeights>
constexpr std::array<StripFunction, kTileRows> strip_functions(
    std::integer_sequence<int, kHeights...> /*rows*/) {
  return {multiply_strip<kHeights + 1, kVectors>...};
}

/// By vectors less one.
constexpr std::array kStripFunctions{strip_functions<1>(std::make_integer_sequence<int, kTileRows>()),
                                     strip_functions<2>(std::make_integer_sequence<int, kTileRows>()),
                                     strip_functions<3>(std::make_integer_sequence<int, kWideTileRows>())};

void find_rows(const GemmRows& a, int64_t first, int64_t count, const float** rows) {
  if (a.rows_per_line == 0) {
    for (int64_t i = 0; i < count; ++i) rows[i] = a.data + a.offset + (first + i) * a.stride;
    return;
  }
  int64_t x = first % a.rows_per_line;
  int64_t line = first / a.rows_per_line % a.lines_per_image;
  int64_t image = first / a.rows_per_line / a.lines_per_image;
  for (int64_t i = 0; i < count; x = 0) {
    const float* start = a.data + a.offset + image * a.image_stride + line * a.line_stride;
    for (; x < a.rows_per_line && i < count; ++x, ++i) rows[i] = start + x * a.stride;
    if (++line == a.lines_per_image) {
      line = 0;
      ++image;
    }
  }
}

/// Spanning several panels gives a single row enough independent sums.
void multiply_row(const Gemm& problem, int64_t row, const float* data, int64_t column, int64_t column_end) {
  Strip strip{problem, &data, row, 1, column};
  const auto take = [&](int vectors, StripFunction multiply) {
    for (; column_end - strip.column > (vectors - 1) * kLanes; strip.column += vectors * kLanes)
      multiply(strip);
  };
  take(8, multiply_strip<1, 8>);
  take(4, multiply_strip<1, 4>);
  take(2, multiply_strip<1, 2>);
  take(1, multiply_strip<1, 1>);
}

/// Some rows against some columns.
struct Block {
  const Gemm& problem;
  int64_t first_row;
  std::span<const float* const> rows;
  int64_t column_begin;
  int64_t column_end;
  bool has_weights;
  bool fetches_result;
};

/// What to fetch while the block meets the panel at `column`: the next panel or, if the weights are at hand,
/// a share of the next block's rows.
Prefetch prefetch_for(const Block& block, const TileHeights& heights, int64_t column, int64_t next_column) {
  constexpr int64_t kBytes = sizeof(float);
  const GemmRows& a = block.problem.a;
  const int64_t depth = a.segments * a.depth;
  const int64_t rows = std::ssize(block.rows);
  if (!block.has_weights) {
    if (next_column >= block.problem.columns) return {};
    return {reinterpret_cast<const char*>(block.problem.packed_b + next_column * panel_depth(block.problem)),
            ceil_div(kPanelWidth * kBytes, heights.tiles)};
  }
  if (a.rows_per_line != 0 || a.stride != depth || block.first_row + rows >= a.count) return {};
  const int64_t columns = block.column_end - block.column_begin;
  return {reinterpret_cast<const char*>(block.rows.back() + depth +
                                        rows * depth * (column - block.column_begin) / columns),
          (heights.height + 1) * kBytes * (next_column - column) / columns + 1};
}

void multiply_block(const Block& block) {
  const Gemm& problem = block.problem;
  const int64_t rows = std::ssize(block.rows);
  const TileHeights usual(rows);
  for (int64_t column = block.column_begin; column < block.column_end;) {
    const int64_t left = ceil_div(block.column_end - column, kLanes);
    const int64_t vectors = left > kTileVectors + 1 ? kTileVectors : left;
    const TileHeights heights = vectors > kTileVectors ? TileHeights(rows, kWideTileRows) : usual;
    const int64_t next_column = column + vectors * kLanes;
    Strip strip{problem,         block.rows.data(),
                block.first_row, heights.taller,
                column,          prefetch_for(block, heights, column, next_column)};
    if (block.fetches_result) {
      strip.lookahead =
          (next_column < block.column_end ? next_column : rows * problem.c_stride + block.column_begin) -
          column;
    }
    const auto& functions = kStripFunctions[vectors - 1];
    if (heights.taller > 0) functions[heights.height](strip);

    strip.rows += heights.taller_rows();
    strip.first_row += heights.taller_rows();
    strip.tiles = heights.tiles - heights.taller;
    strip.prefetch.due = strip.prefetch.done =
        heights.taller * problem.a.segments * problem.a.depth * strip.prefetch.step;
    functions[heights.height - 1](strip);
    column = next_column;
  }
}

void multiply_part(const Gemm& problem, int64_t row_begin, int64_t row_end, int64_t column_begin,
                   int64_t column_end) {
  const int64_t columns = column_end - column_begin;
  // A small layer on one sample is over so soon that it should not pay for setting up blocks.
  if (problem.a.count == 1 && row_begin < row_end && problem.epilogue.activation.fits_in_registers()) {
    return multiply_row(problem, 0, problem.a.data + problem.a.offset, column_begin, column_end);
  }
  const Blocking blocking(problem, row_end - row_begin, columns);
  const Activation& activation = problem.epilogue.activation;
  std::array<const float*, kMostBlockRows> starts;
  for (int64_t first = row_begin; first < row_end; first += blocking.block_rows) {
    const int64_t rows = std::min(blocking.block_rows, row_end - first);
    find_rows(problem.a, first, rows, starts.data());
    if (rows == 1) {
      multiply_row(problem, first, starts[0], column_begin, column_end);
    } else {
      multiply_block({problem, first, std::span(starts).first(rows), column_begin, column_end,
                      first > row_begin && blocking.keeps_weights, blocking.fetches_result});
    }

    if (activation.fits_in_registers()) continue;
    const int64_t rows_per_run = columns == problem.c_stride ? rows : 1;
    for (int64_t row = first; row < first + rows; row += rows_per_run) {
      float* c = problem.c + row * problem.c_stride + column_begin;
      kernels::activate(activation, c, c, rows_per_run * columns);
    }
  }
}

/// The product over `segments` segments from `segment` on, and of each, `depth` floats from `k` on. It is
/// added to the blocks before it.
Gemm block_of_sums(const Gemm& whole, int64_t segment, int64_t segments, int64_t k, int64_t depth) {
  Gemm block = whole;
  block.a.data += k;
  block.a.depth = std::min(depth, whole.a.depth - k);
  block.a.segments = std::min(segments, whole.a.segments - segment);
  if (whole.a.segment_offsets) block.a.segment_offsets += segment;
  block.packed_b += (segment * whole.a.depth + k) * kPanelWidth;
  block.packed_depth = panel_depth(whole);
  if (segment > 0 || k > 0) block.epilogue = {.residual = whole.c, .activation = whole.epilogue.activation};
  if (segment + segments < whole.a.segments || k + depth < whole.a.depth) block.epilogue.activation = {};
  return block;
}

}  // namespace

void gemm_part(const Gemm& problem, int64_t row_begin, int64_t row_end, int64_t column_begin,
               int64_t column_end) {
  const GemmRows& a = problem.a;
  if (HWY_LIKELY(!is_long_sum(a.segments * a.depth)))
    return multiply_part(problem, row_begin, row_end, column_begin, column_end);
  const int64_t terms = terms_per_block(a.segments * a.depth);
  const int64_t depth = std::min(terms, a.depth);
  const int64_t segments = terms / depth;
  for (int64_t segment = 0; segment < a.segments; segment += segments) {
    for (int64_t k = 0; k < a.depth; k += depth) {
      multiply_part(block_of_sums(problem, segment, segments, k, depth), row_begin, row_end, column_begin,
                    column_end);
    }
  }
}

GemmTile tile_size() { return {kTileRows, kPanelWidth}; }

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(gemm_part);
HWY_EXPORT(tile_size);

GemmTile gemm_tile() { return HWY_DYNAMIC_DISPATCH(tile_size)(); }

void gemm(const Gemm& problem, std::int64_t row_begin, std::int64_t row_end, std::int64_t column_begin,
          std::int64_t column_end) {
  HWY_DYNAMIC_DISPATCH(gemm_part)(problem, row_begin, row_end, column_begin, column_end);
}

}  // namespace tercel::kernels
#endif
