#include "kernels/blend.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/blend.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

void blend_pixels(const float* x, int64_t stride, std::span<const Tap> taps, float factor, float* y,
                  int64_t length) {
  for (int64_t i = 0; i < length; i += kLanes) {
    Vec sum = splat(0);
    for (const Tap& tap : taps)
      sum = hn::MulAdd(splat(static_cast<float>(tap.weight)),
                       load_up_to(x + tap.offset * stride + i, length - i), sum);
    store_up_to(hn::Mul(sum, splat(factor)), y + i, length - i);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(blend_pixels);

void blend_pixels(const float* x, std::int64_t stride, std::span<const Tap> taps, float factor, float* y,
                  std::int64_t length) {
  HWY_DYNAMIC_DISPATCH(blend_pixels)(x, stride, taps, factor, y, length);
}

}  // namespace tercel::kernels
#endif
