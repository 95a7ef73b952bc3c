#include "kernels/gemm.h"

#include <span>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

// An odd last vector joins the panel before it, in tiles of about as many sums.
constexpr int kWideTileRows = kTileRows * kTileVectors / (kTileVectors + 1);

// The rows of a block meet every panel in turn, so they should stay in the level 2 cache.
constexpr int64_t kBlockFloats = 48 * 1024;
constexpr int64_t kMostBlockRows = 32 * kTileRows;
// A right-hand side this small stays in the level 1 cache, and short blocks then write the result in order.
constexpr int64_t kResidentFloats = 4 * 1024;

// A tile of sums this long has time to fetch the memory for its result.
constexpr int64_t kLongDepth = 128;
// The products between two bursts of prefetching.
constexpr int64_t kFetchInterval = 64;

constexpr int64_t kLineBytes = 64;
constexpr int64_t kNoOffset = 0;

/// Fetches the next panel from memory a little at a time, while this one is in use.
struct Prefetch {
  HWY_INLINE void advance(int64_t products) {
    for (due += products * step; done < due; done += kLineBytes) __builtin_prefetch(panel + done, 0, 2);
  }

  const char* panel = nullptr;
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
};

/// For a tile that overhangs the last column.
HWY_NOINLINE void finish_partial_tile(const Gemm& problem, const float* sums, int64_t rows,
                                      int64_t sums_stride, int64_t offset, int64_t columns) {
  const Epilogue& epilogue = problem.epilogue;
  for (int64_t row = 0; row < rows; ++row, offset += problem.c_stride) {
    for (int64_t i = 0; i < columns; i += kLanes) {
      Vec value = load(sums + row * sums_stride + i);
      if (epilogue.residual) value = hn::Add(value, load_up_to(epilogue.residual + offset + i, columns - i));
      if (epilogue.activation.kind == Activation::Kind::Clamp) {
        value = clamp(value, splat(epilogue.activation.alpha), splat(epilogue.activation.beta));
      }
      store_up_to(value, problem.c + offset + i, columns - i);
    }
  }
}

/// `offset` is the tile's place in the result and in the residual.
template <int kRows, int kVectors>
HWY_INLINE void finish_tile(const Gemm& problem, Vec (&sums)[kRows][kVectors], int64_t offset) {
  const int64_t stride = problem.c_stride;
  if (const float* residual = problem.epilogue.residual) {
    residual += offset;
    TERCEL_UNROLL for (int r = 0; r < kRows; ++r, residual = opaque(residual + stride)) {
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::Add(sums[r][v], load(residual + v * kLanes));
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
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) { store(sums[r][v], c + v * kLanes); }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void spill_tile(const Gemm& problem, const Vec (&sums)[kRows][kVectors], int64_t offset,
                           int64_t column) {
  constexpr int64_t kWidth = kVectors * kLanes;
  std::array<float, kRows * kWidth> spilled;
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[r][v], &spilled[r * kWidth + v * kLanes]);
  }
  finish_partial_tile(problem, spilled.data(), kRows, kWidth, offset, problem.columns - column);
}

template <int kRows>
HWY_INLINE void fetch_tile(const float* tile, int64_t stride) {
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r, tile = opaque(tile + stride)) __builtin_prefetch(tile);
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

template <int kRows, int kVectors>
void multiply_strip(const Strip& strip) {
  const Gemm& problem = strip.problem;
  const GemmRows& a = problem.a;
  const int64_t depth = a.depth;
  const int64_t panel_floats = a.segments * depth * kPanelWidth;
  const int64_t* first_segment = a.segment_offsets ? a.segment_offsets : &kNoOffset;
  const int64_t* segments_end = first_segment + a.segments;
  const float* panel = problem.packed_b + strip.column / kPanelWidth * panel_floats;
  const bool overhangs = strip.column + kVectors * kLanes > problem.columns;
  const bool fetches_result = panel_floats >= kLongDepth * kPanelWidth;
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
    if (kRows > 1 && fetches_result) {
      fetch_tile<kRows>(problem.c + offset, problem.c_stride);
      if (problem.epilogue.residual) fetch_tile<kRows>(problem.epilogue.residual + offset, problem.c_stride);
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
#pragma GCC unroll 4
          for (; k != stop; ++k, b += kPanelWidth) add_products(sums, rows, k, b, panel_floats);
        }
      }
    }
    if (HWY_UNLIKELY(overhangs)) {
      spill_tile(problem, sums, offset, strip.column);
    } else {
      finish_tile(problem, sums, offset);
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
    for (int64_t i = 0; i < count; ++i) rows[i] = a.data + (first + i) * a.stride;
    return;
  }
  int64_t x = first % a.rows_per_line;
  int64_t line = first / a.rows_per_line % a.lines_per_image;
  int64_t image = first / a.rows_per_line / a.lines_per_image;
  for (int64_t i = 0; i < count; x = 0) {
    const float* start = a.data + image * a.image_stride + line * a.line_stride;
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

void multiply_block(const Gemm& problem, int64_t first_row, std::span<const float* const> rows,
                    int64_t column_begin, int64_t column_end) {
  const int64_t depth = problem.a.segments * problem.a.depth;
  const TileHeights usual(std::ssize(rows));
  const int64_t full_step = (kPanelWidth * int64_t{sizeof(float)} + usual.tiles - 1) / usual.tiles;
  for (int64_t column = column_begin; column < column_end;) {
    const int64_t left = (column_end - column + kLanes - 1) / kLanes;
    const int64_t vectors = left > kTileVectors + 1 ? kTileVectors : left;
    const TileHeights heights = vectors > kTileVectors ? TileHeights(std::ssize(rows), kWideTileRows) : usual;
    const int64_t next_column = column + vectors * kLanes;
    const bool is_last = next_column >= problem.columns;
    const auto* next = reinterpret_cast<const char*>(problem.packed_b + (is_last ? 0 : next_column * depth));
    const int64_t step = is_last ? 0 : full_step;
    const auto& functions = kStripFunctions[vectors - 1];
    const int64_t done = heights.taller_rows();
    if (done > 0)
      functions[heights.height]({problem, rows.data(), first_row, heights.taller, column, {next, step}});
    functions[heights.height - 1]({problem,
                                   &rows[done],
                                   first_row + done,
                                   heights.tiles - heights.taller,
                                   column,
                                   {next + heights.taller * depth * step, step}});
    column = next_column;
  }
}

int64_t rows_per_block(const Gemm& problem, int64_t rows, int64_t columns) {
  const int64_t depth = std::max<int64_t>(problem.a.segments * problem.a.depth, 1);
  // The windows of a convolution overlap, so a row brings little more than one segment into the cache.
  const int64_t fitting = depth * columns <= kResidentFloats
                              ? 8 * kTileRows
                              : kBlockFloats / std::max<int64_t>(problem.a.depth, 1);
  const int64_t most = std::clamp<int64_t>(fitting / kTileRows * kTileRows, 10 * kTileRows, kMostBlockRows);
  if (rows <= most) return rows;
  const int64_t blocks = (rows + most - 1) / most;
  return ((rows + blocks - 1) / blocks + kTileRows - 1) / kTileRows * kTileRows;
}

}  // namespace

void gemm_part(const Gemm& problem, int64_t row_begin, int64_t row_end, int64_t column_begin,
               int64_t column_end) {
  const int64_t columns = column_end - column_begin;
  const int64_t block_rows =
      row_end - row_begin == 1 ? 1 : rows_per_block(problem, row_end - row_begin, columns);
  const Activation& activation = problem.epilogue.activation;
  std::array<const float*, kMostBlockRows> starts;
  for (int64_t first = row_begin; first < row_end; first += block_rows) {
    const int64_t rows = std::min(block_rows, row_end - first);
    find_rows(problem.a, first, rows, starts.data());
    if (rows == 1) {
      multiply_row(problem, first, starts[0], column_begin, column_end);
    } else {
      multiply_block(problem, first, std::span(starts).first(rows), column_begin, column_end);
    }

    if (activation.fits_in_registers()) continue;
    const int64_t rows_per_run = columns == problem.c_stride ? rows : 1;
    for (int64_t row = first; row < first + rows; row += rows_per_run) {
      float* c = problem.c + row * problem.c_stride + column_begin;
      kernels::activate(activation, c, c, rows_per_run * columns);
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
