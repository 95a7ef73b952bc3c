// The innermost loops of the float32 GEMM: a tile of sums in registers, from its bias to its store.
#if defined(TERCEL_KERNELS_GEMM_FLOAT_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_GEMM_FLOAT_TILE_INL_H
#undef TERCEL_KERNELS_GEMM_FLOAT_TILE_INL_H
#else
#define TERCEL_KERNELS_GEMM_FLOAT_TILE_INL_H
#endif

#include "kernels/gemm_strip-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

inline constexpr PanelLayout kFloatPanel{.width = kPanelWidth, .row_bytes = kPanelWidth * sizeof(float)};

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
  float* c = static_cast<float*>(problem.c) + offset;
  TERCEL_UNROLL for (int r = 0; r < kRows; ++r, c = opaque(c + stride)) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
      store_up_to(sums[r][v], c + v * kLanes, v + 1 < kVectors ? kLanes : last);
    }
  }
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
void multiply_strip(const Strip<float>& strip) {
  const Gemm& problem = strip.problem;
  const GemmRows& a = problem.a;
  const int64_t depth = a.depth;
  const int64_t panel_floats = panel_depth(problem, kFloatPanel) * kPanelWidth;
  const int64_t* first_segment = a.segment_offsets ? a.segment_offsets : &kNoOffset;
  const int64_t* segments_end = first_segment + a.segments;
  const float* panel =
      static_cast<const float*>(problem.packed_b) + strip.column / kPanelWidth * panel_floats;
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
      fetch_tile<kRows>(static_cast<const float*>(problem.c) + offset + strip.lookahead, problem.c_stride);
      if (problem.epilogue.residual)
        fetch_tile<kRows>(problem.epilogue.residual + offset + strip.lookahead, problem.c_stride);
    }
    const float* b = panel;
    // A pragma unrolls the loops, because GCC spills sums from one that is unrolled by hand.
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

/// The `Tile` of gemm_loops-inl.h for float32.
struct FloatTile : ReadsPanels {
  using Input = float;
  static constexpr PanelLayout kPanel = kFloatPanel;

  /// An odd last vector joins the panel before it, in tiles of about as many sums.
  static constexpr int most_rows(int64_t vectors) {
    return vectors > kTileVectors ? kTileRows * kTileVectors / (kTileVectors + 1) : kTileRows;
  }

  template <int kRows, int kVectors>
  static constexpr StripFunction<float> kMultiply = multiply_strip<kRows, kVectors>;
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
