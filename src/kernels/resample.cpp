#include "kernels/resample.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr int32_t kHalfLevel = 1 << (kResampleBits - 1);

template <class Tag>
HWY_INLINE hn::Vec<Tag> add_levels(Tag tag, hn::Vec<Tag> sum, const uint8_t* levels, hn::Vec<Tag> weight) {
  return hn::Add(sum, hn::Mul(hn::PromoteTo(tag, hn::LoadU(hn::Rebind<uint8_t, Tag>(), levels)), weight));
}

template <class Tag>
HWY_INLINE void store_levels(Tag /*tag*/, hn::Vec<Tag> sum, uint8_t* levels) {
  const hn::Rebind<uint8_t, Tag> bytes;
  hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<kResampleBits>(sum)), bytes, levels);
}

/// A pixel's channels share a vector. Several rows share the loop over its weights, whose length varies.
template <int kChannels, int kRows>
void resample_rows(const uint8_t* x, int64_t row_size, std::span<const ResampleTaps> all_taps, uint8_t* y) {
  const hn::CappedTag<int32_t, kChannels == 1 ? 1 : 4> tag;
  constexpr int kStep = hn::MaxLanes(decltype(tag)());
  const int64_t new_row_size = std::ssize(all_taps) * kChannels;
  for (const ResampleTaps& taps : all_taps) {
    for (int channel = 0; channel < kChannels; channel += kStep) {
      decltype(hn::Zero(tag)) sums[kRows];
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) sums[r] = hn::Set(tag, kHalfLevel);
      const uint8_t* pixel = x + taps.first * kChannels + channel;
      for (const int32_t weight : taps.weights) {
        TERCEL_UNROLL for (int r = 0; r < kRows; ++r) sums[r] =
            add_levels(tag, sums[r], pixel + r * row_size, hn::Set(tag, weight));
        pixel += kChannels;
      }
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
        uint8_t levels[kStep];
        store_levels(tag, sums[r], levels);
        std::memcpy(y + r * new_row_size + channel, levels, std::min(kStep, kChannels));
      }
    }
    y += kChannels;
  }
}

template <int kChannels>
void resample_all_rows(const uint8_t* x, int64_t rows, int64_t row_size, std::span<const ResampleTaps> taps,
                       uint8_t* y) {
  constexpr int kRows = 4;
  const int64_t new_row_size = std::ssize(taps) * kChannels;
  int64_t r = 0;
  for (; r + kRows <= rows; r += kRows)
    resample_rows<kChannels, kRows>(x + r * row_size, row_size, taps, y + r * new_row_size);
  for (; r < rows; ++r) resample_rows<kChannels, 1>(x + r * row_size, row_size, taps, y + r * new_row_size);
}

}  // namespace

void resample_across(const uint8_t* x, int64_t rows, int64_t row_size, int64_t channels,
                     std::span<const ResampleTaps> taps, uint8_t* y) {
  (channels == 1 ? resample_all_rows<1> : resample_all_rows<3>)(x, rows, row_size, taps, y);
}

void resample_down(const uint8_t* x, int64_t top, int64_t row_size, std::span<const ResampleTaps> all_taps,
                   uint8_t* y) {
  const hn::ScalableTag<int32_t> tag;
  for (const ResampleTaps& taps : all_taps) {
    // The last vector runs into the next row, which is written later.
    for (int64_t i = 0; i < row_size; i += kLanes) {
      auto sum = hn::Set(tag, kHalfLevel);
      int64_t at = (taps.first - top) * row_size + i;
      for (const int32_t weight : taps.weights) {
        sum = add_levels(tag, sum, x + at, hn::Set(tag, weight));
        at += row_size;
      }
      store_levels(tag, sum, y + i);
    }
    y += row_size;
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(resample_across);
HWY_EXPORT(resample_down);

void resample_across(const std::uint8_t* x, std::int64_t rows, std::int64_t row_size, std::int64_t channels,
                     std::span<const ResampleTaps> taps, std::uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(resample_across)(x, rows, row_size, channels, taps, y);
}

void resample_down(const std::uint8_t* x, std::int64_t top, std::int64_t row_size,
                   std::span<const ResampleTaps> taps, std::uint8_t* y) {
  HWY_DYNAMIC_DISPATCH(resample_down)(x, top, row_size, taps, y);
}

}  // namespace tercel::kernels
#endif
