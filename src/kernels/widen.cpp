#include "kernels/widen.h"

#include "kernels/half.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/widen.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

void widen_panel_rows(WeightFormat format, const float* column_scales, int64_t column, const void* rows,
                      int64_t count, float* wide) {
  const bool are_bytes = format == WeightFormat::Int8AsFloats;
  if (!are_bytes) {
    widen_halves(format == WeightFormat::Float16 ? HalfFormat::Float16 : HalfFormat::BFloat16, rows, wide,
                 count * kPanelWidth);
    if (!column_scales) return;
  }
  constexpr hn::RebindToSigned<FloatTag> kWhole;
  const float* parameters = column_scales + 2 * column;
  for (int64_t lane = 0; lane < kPanelWidth; lane += kLanes) {
    const Vec scale = load(parameters + lane);
    const Vec zero_point = load(parameters + kPanelWidth + lane);
    const auto* bytes = static_cast<const int8_t*>(rows);
    for (int64_t i = lane; i < count * kPanelWidth; i += kPanelWidth) {
      const Vec stored =
          are_bytes
              ? hn::ConvertTo(kFloats,
                              hn::PromoteTo(kWhole, hn::LoadU(hn::Rebind<int8_t, FloatTag>(), bytes + i)))
              : load(wide + i);
      store(hn::Mul(hn::Sub(stored, zero_point), scale), wide + i);
    }
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(widen_panel_rows);

void widen_rows(WeightFormat format, const float* column_scales, std::int64_t column, const void* rows,
                std::int64_t count, float* wide) {
  HWY_DYNAMIC_DISPATCH(widen_panel_rows)(format, column_scales, column, rows, count, wide);
}

}  // namespace tercel::kernels
#endif
