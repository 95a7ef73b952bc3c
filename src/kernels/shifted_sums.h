// The core of a channels-first convolution. Vectors run along the pixels, so the weights need no packing.
#pragma once

#include <cstdint>
#include <span>

namespace tercel::kernels {

/// y[f, p] = the sum over channels c and taps t of weights[f, c, t] * x[c, p + the shift of t].
struct ShiftedSums {
  /// Positions are taken in multiples of this, so `x` needs that much slack.
  static constexpr std::int64_t kPositionGroup = 64;
  static constexpr std::int64_t kMostFilters = 6;

  struct Tap {
    std::int64_t shift;
    std::int64_t weight;
  };

  const float* x = nullptr;
  std::int64_t channels = 0;
  std::int64_t channel_stride = 0;
  /// They are not a long sum by themselves.
  std::span<const Tap> taps;

  const float* weights = nullptr;
  std::int64_t filters = 0;
  std::int64_t filter_weights = 0;
  std::int64_t channel_weights = 0;
  /// One for each filter, or null.
  const float* bias = nullptr;

  std::int64_t positions = 0;
  float* y = nullptr;
  std::int64_t y_stride = 0;
};

void sum_shifted(const ShiftedSums& sums);

}  // namespace tercel::kernels
