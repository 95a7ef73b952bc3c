#include "kernels/copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

void copy_long_run(const void* source, void* target, int64_t bytes) {
  constexpr hn::ScalableTag<std::uint8_t> kBytes;
  constexpr int64_t kWidth = hn::MaxLanes(kBytes);
  constexpr int kGroup = 4;
  const auto copy_group = [=](int64_t at) HWY_ATTR {
    hn::Vec<decltype(kBytes)> group[kGroup];
    TERCEL_UNROLL for (int v = 0; v < kGroup; ++v) group[v] =
        hn::LoadU(kBytes, static_cast<const std::uint8_t*>(source) + at + v * kWidth);
    TERCEL_UNROLL for (int v = 0; v < kGroup; ++v)
        hn::StoreU(group[v], kBytes, static_cast<std::uint8_t*>(target) + at + v * kWidth);
  };
  // The first and the last group overlap the others, whose stores are aligned.
  const int64_t last = bytes - kGroup * kWidth;
  copy_group(0);
  const auto misalignment = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(target) % kWidth);
  for (int64_t at = kGroup * kWidth - misalignment; at < last; at += kGroup * kWidth) copy_group(at);
  copy_group(last);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(copy_long_run);

void copy_long_run(const void* source, void* target, std::int64_t bytes) {
  HWY_DYNAMIC_DISPATCH(copy_long_run)(source, target, bytes);
}

}  // namespace tercel::kernels
#endif
