#include "ops/vision/interpolation.h"

#include <algorithm>
#include <array>

#include "ops/common/strided_copy.h"

namespace tercel {
namespace {

using AxisTaps = SmallVector<Tap, 4>;

int64_t reflection_period(const Sampling& sampling, int64_t size) {
  return std::max<int64_t>(2 * (sampling.align_corners ? size - 1 : size), 1);
}

/// A position with the same sample that is small enough to become an integer.
double near_image(const Sampling& sampling, double position, int64_t size) {
  if (sampling.beyond == Beyond::Reflection) {
    return std::fmod(position, static_cast<double>(reflection_period(sampling, size)));
  }
  // Not onto the border itself: from just outside the image, a cubic still reaches the pixels behind it.
  return std::clamp(position, -3.0, static_cast<double>(size) + 2);
}

/// The pixel that stands in for `index`, or -1 for a zero.
int64_t stand_in_pixel(const Sampling& sampling, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (sampling.beyond == Beyond::Zeros) return -1;
  if (sampling.beyond == Beyond::Border) return index < 0 ? 0 : size - 1;
  const int64_t period = reflection_period(sampling, size);
  const int64_t phase = index - floor_div(index, period) * period;
  return phase < size ? phase : period - phase - (sampling.align_corners ? 0 : 1);
}

/// No pixel is listed twice.
AxisTaps taps_along_axis(const Sampling& sampling, double position, int64_t size) {
  if (size == 0) return {};
  const bool nearest = sampling.mode == Interpolation::Nearest;
  position = near_image(sampling, position, size);
  if (std::isnan(position)) return nearest ? AxisTaps() : AxisTaps{Tap{0, position}};

  const int64_t count = tap_count(sampling.mode);
  const int64_t first =
      static_cast<int64_t>(nearest ? std::nearbyint(position) : std::floor(position)) - (count - 1) / 2;
  AxisTaps taps;
  for (int64_t index = first; index < first + count; ++index) {
    const int64_t pixel = stand_in_pixel(sampling, index, size);
    if (pixel < 0) continue;
    const double weight = nearest ? 1 : tap_weight(sampling.mode, static_cast<double>(index) - position);
    const bool is_inside = first >= 0 && first + count <= size;
    Tap* same = is_inside ? taps.end() : std::find_if(taps.begin(), taps.end(), [&](const Tap& tap) {
      return tap.offset == pixel;
    });
    if (same == taps.end()) {
      taps.push_back({pixel, weight});
    } else {
      same->weight += weight;
    }
  }
  return taps;
}

}  // namespace

double tap_weight(Interpolation mode, double distance, double a) {
  const double d = std::abs(distance);
  if (mode == Interpolation::Linear) return std::max(1 - d, 0.0);
  if (d <= 1) return (d - 1) * ((a + 2) * d * d - d - 1);
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

const float* channels_last_copy(RunContext& context) {
  const auto [images, channels, pixels] = split_at_axis(context.input(0).shape(), 1);
  float* copy = context.scratch<float>(context.input(0).size()).data();
  StridedCopy(DataType::Float32,
              CopyLayout::permuting(SmallInts{images, channels, pixels}, SmallInts{0, 2, 1}),
              StridedCopy::Loops::Simd)(context.floats(0), copy, context.pool());
  return copy;
}

int64_t Stencil::room_for(Interpolation mode, IntSpan image) {
  int64_t room = 1;
  for (const int64_t size : image) room = checked_mul(room, std::clamp<int64_t>(size, 1, tap_count(mode)));
  return room;
}

void Stencil::add_axis(double position, int64_t size) {
  // Nearly all samples lie within the image.
  if (sampling_.mode == Interpolation::Linear && position >= 0 && position < static_cast<double>(size - 1)) {
    const auto first = static_cast<int64_t>(position);
    const double beyond = position - static_cast<double>(first);
    return split_taps(std::array{Tap{first, 1 - beyond}, Tap{first + 1, beyond}}, size);
  }
  if (sampling_.mode == Interpolation::Nearest && position >= 0 &&
      position <= static_cast<double>(size - 1)) {
    // A sum that has no room for a fraction rounds it, with ties to even.
    return split_taps(std::array{Tap{static_cast<int64_t>(position + 0x1p52 - 0x1p52), 1}}, size);
  }
  split_taps(taps_along_axis(sampling_, position, size), size);
}

template <class Taps>
void Stencil::split_taps(const Taps& along, int64_t size) {
  // Backwards, so that no tap is overwritten before it has been split.
  for (size_t i = count_; i-- > 0;) {
    const Tap outer = room_[i];
    for (size_t k = 0; k < along.size(); ++k) {
      room_[i * along.size() + k] = {outer.offset * size + along[k].offset, outer.weight * along[k].weight};
    }
  }
  count_ *= along.size();
}

}  // namespace tercel
