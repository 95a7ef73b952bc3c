#include "kernels/int8/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/pool.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// One output pixel's window.
struct ByteWindow {
  template <class Visit>
  HWY_INLINE void for_each_tap(int64_t channel, const Visit& visit) const {
    for (int64_t i = 0; i < row.taps; ++i) {
      const uint8_t* line = x + i * layout.row_step + channel;
      for (int64_t j = 0; j < column.taps; ++j) visit(line + j * layout.column_step);
    }
  }

  const PoolRowLayout& layout;
  const PoolSpan& row;
  const PoolSpan& column;
  const uint8_t* x;
};

HWY_INLINE void take_maximum(const ByteWindow& window, uint8_t* y) {
  const int64_t channels = window.layout.channels;
  for (int64_t i = 0; i < channels; i += kByteLanes) {
    Bytes most = hn::Zero(kBytes);
    window.for_each_tap(i, [&](const uint8_t* tap) HWY_ATTR {
      most = hn::Max(most, load_bytes_up_to(kBytes, tap, channels - i));
    });
    store_bytes_up_to(kBytes, most, y + i, channels - i);
  }
}

/// Float32 holds the sum of this many bytes exactly.
constexpr int64_t kMostFloatTaps = (1 << 24) / 255;

Vec mean_of_many(const ByteWindow& window, int32_t zero_point, int64_t channel, int64_t available) {
  std::array<int64_t, kLanes> sums{};
  window.for_each_tap(channel, [&](const uint8_t* tap) {
    for (int64_t i = 0; i < std::min(available, kLanes); ++i) sums[i] += tap[i] - zero_point;
  });
  std::array<float, kLanes> means;
  for (int64_t i = 0; i < kLanes; ++i)
    means[i] = static_cast<float>(static_cast<double>(sums[i]) /
                                  static_cast<double>(window.row.divisor * window.column.divisor));
  return load(means.data());
}

HWY_INLINE void take_average(const ByteWindow& window, const ByteAverage& average, uint8_t* y) {
  const int64_t channels = window.layout.channels;
  const int64_t divisor = window.row.divisor * window.column.divisor;
  const BytePacker packer(average.y);
  if (HWY_UNLIKELY(divisor > kMostFloatTaps)) {
    for (int64_t i = 0; i < channels; i += kLanes)
      packer.store_up_to(steps_of(mean_of_many(window, average.zero_point, i, channels - i), average.y),
                         y + i, channels - i);
    return;
  }
  const Ints start =
      splat_int(-average.zero_point * static_cast<int32_t>(window.row.taps * window.column.taps));
  const auto steps_of_mean = [&](Ints sum) HWY_ATTR {
    return steps_of(hn::Div(hn::ConvertTo(kFloats, sum), splat(static_cast<float>(divisor))), average.y);
  };
  int64_t i = 0;
  for (; i + 4 * kLanes <= channels; i += 4 * kLanes) {
    Ints sums[4]{start, start, start, start};
    window.for_each_tap(i, [&](const uint8_t* tap) HWY_ATTR {
      TERCEL_UNROLL for (int v = 0; v < 4; ++v) sums[v] = hn::Add(sums[v], widen_bytes(tap + v * kLanes));
    });
    packer.store(steps_of_mean(sums[0]), steps_of_mean(sums[1]), steps_of_mean(sums[2]),
                 steps_of_mean(sums[3]), y + i);
  }
  for (; i < channels; i += kLanes) {
    Ints sum = start;
    window.for_each_tap(
        i, [&](const uint8_t* tap) HWY_ATTR { sum = hn::Add(sum, widen_bytes(tap, channels - i)); });
    packer.store_up_to(steps_of_mean(sum), y + i, channels - i);
  }
}

}  // namespace

HWY_FLATTEN void pool_bytes(const ByteAverage* average, const PoolRowLayout layout, const PoolSpan row,
                            const uint8_t* image, uint8_t* y) {
  for (const PoolSpan column : layout.columns) {
    const ByteWindow window{layout, row, column, image + row.offset + column.offset};
    if (average) {
      take_average(window, *average, y);
    } else {
      take_maximum(window, y);
    }
    y += layout.channels;
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(pool_bytes);

void pool_byte_row(const ByteAverage* average, const PoolRowLayout& layout, const PoolSpan& row,
                   const std::uint8_t* image, std::uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(pool_bytes)(average, layout, row, image, y);
}

}  // namespace tercel::kernels
#endif
