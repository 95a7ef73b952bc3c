#include "kernels/magnitude.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/magnitude.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// Lane `i` of the result is the sum of the lanes of vector `i`. That takes three operations for each vector,
/// where summing each on its own takes up to eight.
HWY_INLINE Vec sums_of_lanes(Vec (&vectors)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  TERCEL_UNROLL for (int64_t i = 0; i + 1 < kLanes; ++i) {
    // A queue: each step takes two vectors from the front, and puts their pairwise sums at the back.
    const Vec first = vectors[2 * i % kLanes];
    const Vec second = vectors[(2 * i + 1) % kLanes];
    vectors[i] = hn::Add(hn::ConcatEven(kFloats, second, first), hn::ConcatOdd(kFloats, second, first));
  }
#endif
  return vectors[std::max<int64_t>(kLanes - 2, 0)];
}

/// The magnitudes of a vector's worth of pixels.
HWY_INLINE Vec measure_vector(const float* x, int64_t channels, const float* weights) {
  Vec sums[kLanes];
  TERCEL_UNROLL for (Vec& sum : sums) sum = splat(0);
  const auto add = [&](int64_t channel, int64_t width) HWY_ATTR {
    const Vec weight = load_up_to(weights + channel, width);
    const float* pixel = x + channel;
    TERCEL_UNROLL for (Vec& sum : sums) {
      sum = hn::MulAdd(hn::Abs(load_up_to(pixel, width)), weight, sum);
      pixel = opaque(pixel + channels);
    }
  };
  int64_t channel = 0;
  for (; channel + kLanes <= channels; channel += kLanes) add(channel, kLanes);
  if (channel < channels) add(channel, channels - channel);
  return sums_of_lanes(sums);
}

float measure_pixel(const float* x, int64_t channels, const float* weights) {
  Vec sum = splat(0);
  for (int64_t i = 0; i < channels; i += kLanes)
    sum = hn::MulAdd(hn::Abs(load_up_to(x + i, channels - i)), load_up_to(weights + i, channels - i), sum);
  return sum_of_lanes(sum);
}

}  // namespace

void survey_panel(const float* panel, int64_t taps, int64_t channels, float* largest, float* zeros) {
  Vec counts[kTileVectors];
  TERCEL_UNROLL for (Vec& count : counts) count = splat(0);
  for (int64_t channel = 0; channel < channels; ++channel) {
    Vec high = splat(largest[channel]);
    for (int64_t tap = 0; tap < taps; ++tap) {
      TERCEL_UNROLL for (int v = 0; v < kTileVectors; ++v) {
        const Vec weight = hn::Abs(load(panel + (tap * channels + channel) * kPanelWidth + v * kLanes));
        high = hn::Max(high, weight);
        counts[v] = hn::Add(counts[v], hn::IfThenElseZero(hn::Eq(weight, splat(0)), splat(1)));
      }
    }
    largest[channel] = hn::GetLane(hn::MaxOfLanes(kFloats, high));
  }
  TERCEL_UNROLL for (int v = 0; v < kTileVectors; ++v) store(counts[v], zeros + v * kLanes);
}

HWY_FLATTEN MagnitudeRange measure_line(const float* x, int64_t pixels, int64_t channels,
                                        const float* weights, float* magnitudes) {
  Vec low = splat(std::numeric_limits<float>::infinity());
  Vec high = splat(0);
  const auto note = [&](Vec magnitude) HWY_ATTR {
    low = hn::Min(low, magnitude);
    high = hn::Max(high, magnitude);
  };
  int64_t i = 0;
  for (; i + kLanes <= pixels; i += kLanes) {
    const Vec magnitude = measure_vector(x + i * channels, channels, weights);
    store(magnitude, magnitudes + i);
    note(magnitude);
  }
  for (; i < pixels; ++i) {
    magnitudes[i] = measure_pixel(x + i * channels, channels, weights);
    note(splat(magnitudes[i]));
  }
  return {hn::GetLane(hn::MinOfLanes(kFloats, low)), hn::GetLane(hn::MaxOfLanes(kFloats, high))};
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(survey_panel);
HWY_EXPORT(measure_line);

void survey_weights(const float* panel, std::int64_t taps, std::int64_t channels, float* largest,
                    float* zeros) {
  HWY_DYNAMIC_DISPATCH(survey_panel)(panel, taps, channels, largest, zeros);
}

MagnitudeRange measure_pixels(const float* x, std::int64_t pixels, std::int64_t channels,
                              const float* weights, float* magnitudes) {
  return HWY_DYNAMIC_DISPATCH(measure_line)(x, pixels, channels, weights, magnitudes);
}

}  // namespace tercel::kernels
#endif
