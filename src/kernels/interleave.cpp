#include "kernels/interleave.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/interleave.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

void interleave(std::span<const StridedRows> sources, int64_t rows, int64_t count, float* y) {
  const int64_t ways = std::ssize(sources);
  for (int64_t row = 0; row < rows; ++row, y += ways * count) {
    if (ways == 2 && count >= kLanes) {
      const float* even = sources[0].data + row * sources[0].stride;
      const float* odd = sources[1].data + row * sources[1].stride;
      for (int64_t next = 0; next < count; next += kLanes) {
        const int64_t i = std::min(next, count - kLanes);
        hn::StoreInterleaved2(load(even + i), load(odd + i), kFloats, y + 2 * i);
      }
      continue;
    }
    for (int64_t way = 0; way < ways; ++way) {
      const float* from = sources[way].data + row * sources[way].stride;
      for (int64_t i = 0; i < count; ++i) y[i * ways + way] = from[i];
    }
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(interleave);

void interleave(std::span<const StridedRows> sources, std::int64_t rows, std::int64_t count, float* y) {
  HWY_DYNAMIC_DISPATCH(interleave)(sources, rows, count, y);
}

}  // namespace tercel::kernels
#endif
