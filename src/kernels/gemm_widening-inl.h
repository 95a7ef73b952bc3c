// A product of floats by narrow weights. A block of each panel is widened on the stack, and the float32 tile
// then takes it from there. So these formats need no tiles of their own.
#if defined(TERCEL_KERNELS_GEMM_WIDENING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_GEMM_WIDENING_INL_H
#undef TERCEL_KERNELS_GEMM_WIDENING_INL_H
#else
#define TERCEL_KERNELS_GEMM_WIDENING_INL_H
#endif

#include "kernels/gemm_float_tile-inl.h"
#include "kernels/gemm_loops-inl.h"
#include "kernels/widen.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// The same product, but without the columns before the panel at `column`.
inline Gemm from_column(const Gemm& whole, const PanelLayout& panel, int64_t column) {
  Gemm rest = whole;
  rest.packed_b = static_cast<const char*>(whole.packed_b) +
                  column / panel.width * panel.bytes(panel_depth(whole, panel));
  rest.columns -= column;
  rest.c = static_cast<float*>(whole.c) + column;
  if (whole.epilogue.bias) rest.epilogue.bias += column;
  if (whole.epilogue.residual) rest.epilogue.residual += column;
  return rest;
}

template <class Stored>
struct WideningTile : FloatTile {
  static constexpr PanelLayout kPanel{.width = kPanelWidth, .row_bytes = kPanelWidth * sizeof(Stored)};
  /// Each block loads and stores the tiles' sums once more, so it should be several hundred rows deep.
  static constexpr int64_t kBlockFloats = 16 * 1024;

  /// The matrix must not be empty.
  template <class Multiply>
  static HWY_NOINLINE void with_panels(const Strip<float>& strip, int64_t vectors, int64_t tiles,
                                       const Multiply& multiply) {
    alignas(64) std::array<float, kBlockFloats> wide;
    const Gemm whole = from_column(strip.problem, kPanel, strip.column);
    const GemmRows& a = whole.a;
    const int64_t panels = ceil_div(vectors, kTileVectors);
    // A lone tile reads each weight once, which is quickest from the level 1 cache.
    const int64_t most = kBlockFloats / kPanelWidth / panels / (tiles == 1 ? 4 : 1);
    const int64_t depth = ceil_div(a.depth, ceil_div(a.depth, most));
    const int64_t segments = depth < a.depth ? 1 : most / depth;
    for (int64_t segment = 0; segment < a.segments; segment += segments) {
      for (int64_t k = 0; k < a.depth; k += depth) {
        Gemm block = block_of_sums(whole, kPanel, segment, segments, k, depth);
        const int64_t rows = block.a.segments * block.a.depth;
        const char* narrow = static_cast<const char*>(block.packed_b);
        for (int64_t i = 0; i < panels; ++i) {
          widen_rows(block.format, block.column_scales, strip.column + i * kPanelWidth,
                     narrow + i * kPanel.bytes(block.packed_depth), rows, &wide[i * rows * kPanelWidth]);
        }
        block.packed_b = wide.data();
        block.packed_depth = 0;
        // The strip already knows where its rows start.
        const int64_t offset = k + (a.segment_offsets ? a.segment_offsets[segment] : 0);
        if (segments == 1) block.a.segment_offsets = &offset;
        const Prefetch next_block{narrow + kPanel.bytes(rows), ceil_div(kPanel.row_bytes, tiles)};
        multiply(Strip<float>{block, strip.rows, strip.first_row, strip.tiles, 0, next_block,
                              segment == 0 && k == 0 ? strip.lookahead : 0});
      }
    }
  }
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
