// The table of GEMM kernels, which has an entry for each format of weights.
#include "kernels/gemm.h"

#include "kernels/pack.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/gemm_float_tile-inl.h"
#include "kernels/gemm_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// In the order of `WeightFormat`.
constexpr std::array kGemmKernels{GemmKernel{.tile = {FloatTile::most_rows(kTileVectors), kPanelWidth},
                                             .panel = FloatTile::kPanel,
                                             .pack = pack_float_panels,
                                             .multiply = multiply_float_sums<FloatTile>}};

const GemmKernel* gemm_kernels() { return kGemmKernels.data(); }

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(gemm_kernels);

const GemmKernel& gemm_kernel(WeightFormat format) {
  return HWY_DYNAMIC_DISPATCH(gemm_kernels)()[static_cast<int>(format)];
}

}  // namespace tercel::kernels
#endif
