// Chooses the 8-bit GEMM's dot product: by the processor, and where that has none of its own, by the weights.
#include "kernels/int8/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/gemm_loops-inl.h"
#include "kernels/int8/gemm_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

template <class Dot, class Steps = QuadSteps<Dot>>
using TileOf = Int8Tile<Steps, Dot::kRows>;

template <class Tile>
constexpr GemmKernel kernel_of(decltype(GemmKernel::pack) pack,
                               decltype(GemmKernel::multiply) multiply = multiply_part<Tile>) {
  return {{Tile::most_rows(kTileVectors), kPanelWidth}, Tile::kPanel, pack, multiply};
}

template <class Dot>
void pack_for(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  pack_quads(source, panel, packed);
  QuadPanels(source, panel, packed).write_ends<Dot>();
}

#if HWY_TARGET == HWY_AVX2 || defined(TERCEL_NEON)

HWY_INLINE ShortSums short_sums_of(const QuadPanels& panels) {
#if defined(TERCEL_NEON)
  return panels.all_of([](Ints quads, Ints /*next*/) { return PairDot::fits(quads); }) ? ShortSums::OneStep
                                                                                       : ShortSums::None;
#else
  if (panels.all_of([](Ints quads, Ints next) HWY_ATTR { return PairDot::fits(quads, next); }))
    return ShortSums::TwoSteps;
  const auto fits_alone = [](Ints quads, Ints /*next*/)
                              HWY_ATTR { return PairDot::fits(quads, splat_int(0)); };
  return panels.all_of(fits_alone) ? ShortSums::OneStep : ShortSums::None;
#endif
}

void pack_by_weights(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  pack_quads(source, panel, packed);
  const QuadPanels panels(source, panel, packed);
  const ShortSums short_sums = short_sums_of(panels);
  if (short_sums == ShortSums::None) return panels.write_ends<ExactDot>();
  panels.write_ends<PairDot>(short_sums);
}

void multiply_by_weights(const Gemm& problem, int64_t row_begin, int64_t row_end, int64_t column_begin,
                         int64_t column_end) {
  constexpr PanelLayout kPanel = TileOf<ExactDot>::kPanel;
  const auto* end =
      static_cast<const uint8_t*>(problem.packed_b) + panel_depth(problem, kPanel) * kPanel.row_bytes;
  const ShortSums short_sums = reinterpret_cast<const PanelEnd*>(end)->short_sums;
  auto* multiply =
      short_sums == ShortSums::None ? multiply_part<TileOf<ExactDot>> : multiply_part<TileOf<PairDot>>;
#if defined(TERCEL_X86)
  if (short_sums == ShortSums::TwoSteps) multiply = multiply_part<TileOf<PairDot, DoubleSteps>>;
#endif
  multiply(problem, row_begin, row_end, column_begin, column_end);
}

constexpr GemmKernel kBaseKernel = kernel_of<TileOf<ExactDot>>(pack_by_weights, multiply_by_weights);
#else
// Few processors have AVX-512 without VNNI, or lack AVX2, so more tiles would not be worth their size.
constexpr GemmKernel kBaseKernel = kernel_of<TileOf<ExactDot>>(pack_for<ExactDot>);
#endif

#if defined(TERCEL_NEON)
void pack_matrices(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  pack_for<NativeDot>(source, panel, packed);
  const QuadPanels panels(source, panel, packed);
  for (int64_t i = 0; i < panels.count(); ++i) {
    panels.end(i).errors = {};
    for (int64_t at = 0; at < panels.quad_bytes(); at += 2 * kStepBytes) {
      for (uint8_t* first : {panels.panel(i) + at, panels.panel(i) + at + 4 * kLanes}) {
        const Ints upper = load_ints(first);
        const Ints lower = load_ints(first + kStepBytes);
        store_ints(hn::InterleaveLower(kInts, upper, lower), first);
        store_ints(hn::InterleaveUpper(kInts, upper, lower), first + kStepBytes);
      }
    }
  }
}

constexpr GemmKernel kMatrixKernel = kernel_of<TileOf<NativeDot, MatrixSteps>>(pack_matrices);
constexpr GemmKernel kNativeKernel = kernel_of<TileOf<NativeDot, LaneSteps>>(pack_for<NativeDot>);
#elif defined(TERCEL_HAS_NATIVE_DOT)
constexpr GemmKernel kNativeKernel = kernel_of<TileOf<NativeDot>>(pack_for<NativeDot>);
#endif

}  // namespace

const GemmKernel& best_int8_kernel() {
#if defined(TERCEL_NEON)
  if (current_cpu_features().i8mm) return kMatrixKernel;
#endif
#if defined(TERCEL_HAS_NATIVE_DOT)
  if (NativeDot::is_usable()) return kNativeKernel;
#endif
  return kBaseKernel;
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(best_int8_kernel);

const GemmKernel& int8_gemm_kernel() { return HWY_DYNAMIC_DISPATCH(best_int8_kernel)(); }

}  // namespace tercel::kernels
#endif
