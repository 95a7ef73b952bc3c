// Winograd's method computes neighbouring outputs together, so each output takes rounding errors from
// inputs outside its own window. This guard keeps those errors from showing.
#pragma once

#include <optional>
#include <vector>

#include "kernels/magnitude.h"
#include "steps/conv/image.h"

namespace tercel {

class WinogradGuard {
 public:
  /// Nothing if the direct way gives exact results with these weights, which Winograd's would blur. They are
  /// packed with a segment of `channels` rows for each tap.
  static std::optional<WinogradGuard> for_weights(const PackedMatrix& weights, int64_t channels);

  /// For a check that the caller makes itself. Padding, which is null, has a negative magnitude.
  float magnitude(const float* pixel) const;
  static bool are_even(std::span<const float> magnitudes);

  /// The check of one run's input 0. Each thread should measure the lines that it reads anyway, as a pass on
  /// one core would pull the whole input into that core's cache.
  class Check {
   public:
    Check(const WinogradGuard& guard, RunContext& context, const ImageWindow& window);

    /// Measures the shares from `begin` up to `end`, of the input's lines cut into `shares`.
    void measure(int64_t begin, int64_t end, int64_t shares) const;
    /// Once all is measured: the output pixels, counted through all images, of the patches whose inputs
    /// differ too much in size. They must be computed the direct way. No window may lie wholly in the
    /// padding.
    IntSpan unsafe_pixels() const;

   private:
    std::span<const float> channel_weights_;
    const ImageWindow& window_;
    const float* x_;
    float* magnitudes_;
    std::span<kernels::MagnitudeRange> lines_;
    int64_t* unsafe_;
  };

 private:
  explicit WinogradGuard(std::vector<float> channel_weights) : channel_weights_(std::move(channel_weights)) {}

  /// The largest weight of each input channel, which says how much that channel matters.
  std::vector<float> channel_weights_;
};

}  // namespace tercel
