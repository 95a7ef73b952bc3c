#include "ops/vision/resize_axis.h"

#include <algorithm>

namespace tercel {
namespace {

double unscaled(const ResizeMethod& method, const ResizeScale& scale, double position) {
  // Rounding to float undoes the error in the scale, which would tip 3 / 0.6 to the pixel before 5.
  constexpr double kFloatKeepsFractions = 1 << 20;
  const double exact = position * scale.denominator / scale.numerator;
  const bool snaps = scale.approximate && method.mode == Interpolation::Nearest;
  return snaps && exact < kFloatKeepsFractions ? static_cast<float>(exact) : exact;
}

double resize_position(const ResizeMethod& method, const ResizeAxis& axis, int64_t i) {
  using enum ResizeMethod::Coordinates;
  const auto x = static_cast<double>(i);
  const auto input = static_cast<double>(axis.input);
  const auto output = static_cast<double>(axis.output);
  const double centre = unscaled(method, axis.scale, x + 0.5);
  switch (method.coordinates) {
    case HalfPixel: return centre - 0.5;
    case HalfPixelSymmetric: {
      const double unrounded_output = input * axis.scale.numerator / axis.scale.denominator;
      return input / 2 * (1 - output / unrounded_output) + centre - 0.5;
    }
    case PytorchHalfPixel: return axis.output > 1 ? centre - 0.5 : 0;
    case AlignCorners: return axis.output > 1 ? x * (input - 1) / (output - 1) : 0;
    case Asymmetric: return unscaled(method, axis.scale, x);
    case TfHalfPixel: return centre;
    case Crop: break;
  }
  return std::lerp(axis.start, axis.end, axis.output > 1 ? 0 : 0.5) * (input - 1) +
         x * (axis.end - axis.start) * (input - 1) / std::max(output - 1, 1.0);
}

/// A position that can become an integer, whatever the region to crop.
double safe_resize_position(const ResizeMethod& method, const ResizeAxis& axis, int64_t i) {
  return is_extrapolated(method, axis, i) ? 0 : resize_position(method, axis, i);
}

double rounded_position(ResizeMethod::Rounding rounding, double position, bool shrinks) {
  using enum ResizeMethod::Rounding;
  if (rounding == HalfDown) return std::ceil(position - 0.5);
  if (rounding == HalfUp) return std::floor(position + 0.5);
  return rounding == Ceil || (rounding == Legacy && shrinks) ? std::ceil(position) : std::floor(position);
}

/// Antialiasing widens the filter by dividing it by this.
double filter_scale(const ResizeMethod& method, const ResizeAxis& axis) {
  return method.antialias ? std::min(axis.scale.value(), 1.0) : 1;
}

}  // namespace

bool is_extrapolated(const ResizeMethod& method, const ResizeAxis& axis, int64_t i) {
  if (method.coordinates != ResizeMethod::Coordinates::Crop) return false;
  const double position = resize_position(method, axis, i);
  return !(position >= 0 && position <= static_cast<double>(axis.input - 1));
}

int64_t nearest_source(const ResizeMethod& method, const ResizeAxis& axis, int64_t i) {
  if (axis.unchanged()) return i;
  const double position =
      rounded_position(method.rounding, safe_resize_position(method, axis, i), axis.scale.value() < 1);
  return std::clamp<int64_t>(static_cast<int64_t>(position), 0, axis.input - 1);
}

int64_t resize_tap_count(const ResizeMethod& method, const ResizeAxis& axis) {
  const double radius = static_cast<double>(tap_count(method.mode)) / 2 / filter_scale(method, axis);
  return 2 * static_cast<int64_t>(std::ceil(radius));
}

void find_resize_taps(const ResizeMethod& method, const ResizeAxis& axis, int64_t i, std::span<Tap> taps) {
  const double position = safe_resize_position(method, axis, i);
  // The usual case, and the one in which there may be many outputs.
  if (taps.size() == 2 && position >= 0 && position < static_cast<double>(axis.input - 1)) {
    const auto first = static_cast<int64_t>(position);
    taps[1] = {first + 1, position - static_cast<double>(first)};
    taps[0] = {first, 1 - taps[1].weight};
    return;
  }
  const double scale = filter_scale(method, axis);
  int64_t index = static_cast<int64_t>(std::floor(position)) - std::ssize(taps) / 2 + 1;
  double total = 0;
  for (Tap& tap : taps) {
    const double distance = (static_cast<double>(index) - position) * scale;
    tap.offset = std::clamp<int64_t>(index, 0, axis.input - 1);
    const bool excluded = method.exclude_outside && tap.offset != index;
    tap.weight = excluded ? 0 : tap_weight(method.mode, distance, method.cubic_coefficient);
    total += tap.weight;
    ++index;
  }
  if (total == 0) return;
  for (Tap& tap : taps) tap.weight /= total;
}

}  // namespace tercel
