// How large the weights and the pixels of a convolution are, which decides whether Winograd's method is safe.
#pragma once

#include <cstdint>

namespace tercel::kernels {

/// For a panel with a segment of `channels` rows for each of `taps`: raises `largest` to each channel's
/// largest weight, and gives how many zeros each of the panel's filters has.
void survey_weights(const float* panel, std::int64_t taps, std::int64_t channels, float* largest,
                    float* zeros);

struct MagnitudeRange {
  float low;
  float high;
};

/// For each of some channels-last pixels, sums |x| times `weights` over the channels.
MagnitudeRange measure_pixels(const float* x, std::int64_t pixels, std::int64_t channels,
                              const float* weights, float* magnitudes);

}  // namespace tercel::kernels
