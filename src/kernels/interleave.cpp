#include "kernels/interleave.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/interleave.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

template <class Tag, class T>
HWY_INLINE void interleave_rows(Tag tag, std::span<const StridedRows> sources, int64_t rows, int64_t count,
                                T* y) {
  constexpr int64_t kCount = hn::MaxLanes(Tag());
  const int64_t ways = std::ssize(sources);
  for (int64_t row = 0; row < rows; ++row, y += ways * count) {
    const auto row_of = [&](int64_t way) {
      return static_cast<const T*>(sources[way].data) + row * sources[way].stride;
    };
    if (ways == 2 && count >= kCount) {
      const T* even = row_of(0);
      const T* odd = row_of(1);
      for (int64_t next = 0; next < count; next += kCount) {
        const int64_t i = std::min(next, count - kCount);
        hn::StoreInterleaved2(hn::LoadU(tag, even + i), hn::LoadU(tag, odd + i), tag, y + 2 * i);
      }
      continue;
    }
    for (int64_t way = 0; way < ways; ++way) {
      const T* from = row_of(way);
      for (int64_t i = 0; i < count; ++i) y[i * ways + way] = from[i];
    }
  }
}

void interleave_floats(std::span<const StridedRows> sources, int64_t rows, int64_t count, float* y) {
  interleave_rows(kFloats, sources, rows, count, y);
}

void interleave_bytes(std::span<const StridedRows> sources, int64_t rows, int64_t count, uint8_t* y) {
  interleave_rows(hn::CappedTag<uint8_t, 16>(), sources, rows, count, y);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(interleave_floats);
HWY_EXPORT(interleave_bytes);

void interleave(std::span<const StridedRows> sources, std::int64_t rows, std::int64_t count, float* y) {
  HWY_DYNAMIC_DISPATCH(interleave_floats)(sources, rows, count, y);
}

void interleave(std::span<const StridedRows> sources, std::int64_t rows, std::int64_t count,
                std::uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(interleave_bytes)(sources, rows, count, y);
}

}  // namespace tercel::kernels
#endif
