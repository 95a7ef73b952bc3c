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
constexpr GemmKernel kernel_of(decltype(GemmKernel::pack) pack) {
  return {{Tile::most_rows(kTileVectors), kPanelWidth}, Tile::kPanel, pack, multiply_part<Tile>};
}

template <class Dot>
void pack_for(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  pack_quads(source, panel, packed);
  QuadPanels(source, panel, packed).write_ends<Dot>();
}

#if defined(TERCEL_X86)
void pack_in_order(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  pack_for<PairDot>(source, panel, packed);  // Its totals are exact, and its errors 0.
  const QuadPanels panels(source, panel, packed);
  const int64_t steps = panel.rows(source.joined_segments, source.depth) / 4;
  for (int64_t i = 0; i < panels.count(); ++i) {
    auto* order = reinterpret_cast<OrderedStep*>(panels.panel(i) + panels.quad_bytes());
    for (int64_t first = 0; first < panels.quad_bytes() / kStepBytes; first += steps) {
      StepOrderer::order(panels.panel(i) + first * kStepBytes, {order + first, order + first + steps},
                         !source.is_shared, panels.end(i).errors.data());
    }
  }
}

constexpr GemmKernel kBaseKernel = kernel_of<TileOf<ExactDot, OrderedSteps>>(pack_in_order);
#else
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
