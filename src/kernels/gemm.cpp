// The table of GEMM kernels, which has an entry for each format of weights.
#include "kernels/gemm.h"

#include "kernels/int8/gemm.h"
#include "kernels/pack.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/gemm_widening-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

constexpr GemmTile kFloatTile{FloatTile::most_rows(kTileVectors), kPanelWidth};

template <class Stored>
constexpr GemmKernel kWideningKernel{kFloatTile, WideningTile<Stored>::kPanel, pack_narrow_panels<Stored>,
                                     multiply_part<WideningTile<Stored>>};

/// In the order of `WeightFormat`.
constexpr std::array kGemmKernels{
    GemmKernel{kFloatTile, FloatTile::kPanel, pack_float_panels, multiply_float_sums<FloatTile>},
    kWideningKernel<uint16_t>, kWideningKernel<uint16_t>, kWideningKernel<uint8_t>};

const GemmKernel* gemm_kernels() { return kGemmKernels.data(); }

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(gemm_kernels);

const GemmKernel& gemm_kernel(WeightFormat format) {
  if (format == WeightFormat::Int8) return int8_gemm_kernel();
  return HWY_DYNAMIC_DISPATCH(gemm_kernels)()[static_cast<int>(format)];
}

}  // namespace tercel::kernels
#endif
