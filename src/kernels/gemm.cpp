// The table of GEMM kernels, which has an entry for each format of weights.
#include "kernels/gemm.h"

#include "kernels/int8/gemm.h"
#include "kernels/long_sum.h"
#include "kernels/pack.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/gemm_dots-inl.h"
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
    kWideningKernel<uint16_t>, kWideningKernel<uint16_t>, kWideningKernel<uint8_t>,
    GemmKernel{{kRowSums, 1}, kColumnPanel, pack_float_columns, multiply_by_columns}};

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

bool suits_dot_products(const MatrixSource& source) {
  const std::int64_t lanes = gemm_tile().columns / 2;
  const std::int64_t terms = source.segments * source.depth;
  // In the time of one multiply-add of a tile. A dot product loads more, and ends by adding up its lanes.
  const std::int64_t by_dots =
      source.columns * (3 * source.segments * ((source.depth + lanes - 1) / lanes) / 2 + 8);
  // Each lane has a sum of its own.
  return source.depth >= 16 && source.columns < lanes && by_dots < terms && !is_long_sum(terms / lanes);
}

}  // namespace tercel::kernels
#endif
