// Reading an image between its pixels.
#pragma once

#include <cmath>

#include "kernels/blend.h"
#include "ops/operator.h"

namespace tercel {

enum class Interpolation { Nearest, Linear, Cubic };

/// How many pixels along one axis contribute to a sample.
constexpr int64_t tap_count(Interpolation mode) {
  return mode == Interpolation::Nearest ? 1 : mode == Interpolation::Linear ? 2 : 4;
}

inline constexpr double kDefaultCubicCoefficient = -0.75;

/// The weight of a pixel at `distance` from the sample: a triangle, or Keys' cubic with the coefficient `a`.
double tap_weight(Interpolation mode, double distance, double a = kDefaultCubicCoefficient);

/// What lies beyond an image's edge.
enum class Beyond { Zeros, Border, Reflection };

struct Sampling {
  Interpolation mode = Interpolation::Linear;
  Beyond beyond = Beyond::Zeros;
  /// Reflect at the centres of the outermost pixels, not at their outer edges.
  bool align_corners = false;
};

using kernels::Tap;

/// The float input 0, which is [N, C, ...] and not empty, as [N, ..., C] in scratch memory. A pixel's
/// channels are then sampled together.
const float* channels_last_copy(RunContext& context);

/// The pixels of one channel that make up one sample, in any number of dimensions.
class Stencil {
 public:
  /// The taps that `room` must hold: never more than the image has pixels, or 1.
  static int64_t room_for(Interpolation mode, IntSpan image);

  Stencil(const Sampling& sampling, std::span<Tap> room) : sampling_(sampling), room_(room) {}

  /// Call `start`, and then `add_axis` for each axis, outermost first. `position` is in pixels.
  void start() {
    room_[0] = {0, 1};
    count_ = 1;
  }
  void add_axis(double position, int64_t size);

  std::span<const Tap> taps() const { return room_.first(count_); }
  double sample(const double* channel) const {
    double sum = 0;
    for (const Tap& tap : taps()) sum += tap.weight * channel[tap.offset];
    return sum;
  }

 private:
  template <class Taps>
  void split_taps(const Taps& along, int64_t size);

  Sampling sampling_;
  std::span<Tap> room_;
  size_t count_ = 0;
};

}  // namespace tercel
