// Winograd's method computes 4x4 outputs from 6x6 inputs together, so each output takes rounding errors from
// inputs outside its own window. This guard keeps those errors from showing.
#pragma once

#include <optional>
#include <vector>

#include "steps/conv/image.h"

namespace tercel {

class WinogradGuard {
 public:
  /// Nothing if the direct way gives exact results with these weights, which Winograd's would blur. `packed`
  /// is `weights` packed for the direct way.
  static std::optional<WinogradGuard> for_weights(const Tensor& weights, const float* packed);

  /// The output pixels, counted through all images, of the patches whose pixels in input 0 differ too much in
  /// size. They must be computed the direct way. No window may lie wholly in the padding.
  IntSpan find_unsafe_pixels(RunContext& context, const ImageWindow& window) const;

 private:
  explicit WinogradGuard(std::vector<float> channel_weights) : channel_weights_(std::move(channel_weights)) {}

  /// The largest weight of each input channel, which says how much that channel matters.
  std::vector<float> channel_weights_;
};

}  // namespace tercel
