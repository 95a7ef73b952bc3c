// How large the weights and the pixels of a convolution are, which decides whether Winograd's method is safe.
#pragma once

#include <cstdint>

namespace tercel::kernels {

/// For a packed matrix with a segment of `channels` rows for each of `taps`: gives each channel's largest
/// weight, and how many zeros each filter has. `zeros` needs room for whole panels.
void survey_weights(const float* packed, std::int64_t taps, std::int64_t channels, std::int64_t filters,
                    float* largest, float* zeros);

struct MagnitudeRange {
  float low;
  float high;
};

/// For each of some channels-last pixels, sums |x| times `weights` over the channels.
MagnitudeRange measure_pixels(const float* x, std::int64_t pixels, std::int64_t channels,
                              const float* weights, float* magnitudes);

}  // namespace tercel::kernels
