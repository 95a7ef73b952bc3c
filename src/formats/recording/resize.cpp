#include "formats/recording/resize.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "kernels/resample.h"

namespace tercel {
namespace {

/// The `length` positions from `start`, of an axis that is scaled from `source` positions to `scaled`.
struct AxisScaling {
  std::int64_t source;
  std::int64_t scaled;
  std::int64_t start;
  std::int64_t length;
};

double filter_radius(ResizeFilter filter) {
  return filter == ResizeFilter::Lanczos ? 3 : filter == ResizeFilter::Bicubic ? 2 : 1;
}

double filter_at(ResizeFilter filter, double x) {
  if (x >= filter_radius(filter)) return 0;
  if (filter == ResizeFilter::Bilinear) return 1 - x;
  // Keys's cubic, with a = -0.5.
  if (filter == ResizeFilter::Bicubic)
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;
  const double angle = std::numbers::pi * x;
  return x == 0 ? 1 : std::sin(angle) / angle * std::sin(angle / 3) / (angle / 3);
}

/// The source positions that make each new position along an axis, with their weights.
class AxisTaps {
 public:
  AxisTaps(const AxisScaling& axis, ResizeFilter filter)
      : filter_(filter),
        source_(axis.source),
        scale_(static_cast<double>(axis.source) / static_cast<double>(axis.scaled)),
        stretch_(std::max(scale_, 1.0)),
        most_weights_(2 * std::llround(filter_radius(filter) * stretch_) + 2),
        weights_(axis.length * most_weights_) {
    // Pillow adds up the nearest filter's steps, and their rounding decides a tie between two pixels.
    double sum_of_steps = (static_cast<double>(axis.start) + 0.5) * scale_;
    for (std::int64_t i = 0; i < axis.length; ++i, sum_of_steps += scale_) {
      std::int32_t* const weights = &weights_[i * most_weights_];
      taps_.push_back(filter == ResizeFilter::Nearest
                          ? nearest(sum_of_steps, weights)
                          : filtered((static_cast<double>(axis.start + i) + 0.5) * scale_, weights));
    }
  }
  AxisTaps(const AxisTaps&) = delete;
  AxisTaps& operator=(const AxisTaps&) = delete;

  std::span<const kernels::ResampleTaps> all() const { return taps_; }
  /// The source positions that are used.
  std::int64_t begin() const { return taps_.front().first; }
  std::int64_t end() const { return taps_.back().first + std::ssize(taps_.back().weights); }

 private:
  static constexpr std::int32_t kOne = 1 << kernels::kResampleBits;

  kernels::ResampleTaps nearest(double centre, std::int32_t* weight) const {
    *weight = kOne;
    return {std::min(static_cast<std::int64_t>(centre), source_ - 1), {weight, 1}};
  }

  kernels::ResampleTaps filtered(double centre, std::int32_t* weights) {
    const double radius = filter_radius(filter_) * stretch_;
    const std::int64_t first = std::max<std::int64_t>(std::llround(centre - radius), 0);
    const std::int64_t last = std::min<std::int64_t>(std::llround(centre + radius), source_);
    exact_.clear();
    for (std::int64_t x = first; x < last; ++x)
      exact_.push_back(filter_at(filter_, std::abs(static_cast<double>(x) + 0.5 - centre) / stretch_));
    const double total = std::accumulate(exact_.begin(), exact_.end(), 0.0);
    std::ranges::transform(exact_, weights, [&](double weight) {
      return static_cast<std::int32_t>(std::lround(weight / total * kOne));
    });
    return {first, {weights, exact_.size()}};
  }

  ResizeFilter filter_;
  std::int64_t source_;
  double scale_;
  /// To shrink, the filter is widened, so that each pixel counts.
  double stretch_;
  std::int64_t most_weights_;
  std::vector<std::int32_t> weights_;
  std::vector<kernels::ResampleTaps> taps_;
  std::vector<double> exact_;
};

/// The rows from `top` up to `bottom`, each resampled.
Picture resampled_across(const Picture& source, const AxisTaps& taps, std::int64_t top, std::int64_t bottom) {
  Picture result(std::ssize(taps.all()), bottom - top, source.channels());
  kernels::resample_across(source.row(top), result.height(), source.row_size(), source.channels(), taps.all(),
                           result.row(0));
  return result;
}

/// `source` has the rows from `top` on.
Picture resampled_down(const Picture& source, const AxisTaps& taps, std::int64_t top) {
  Picture result(source.width(), std::ssize(taps.all()), source.channels());
  kernels::resample_down(source.row(0), top, source.row_size(), taps.all(), result.row(0));
  return result;
}

/// Rounds as torchvision's Resize and CenterCrop do.
void crop_middle(AxisScaling& across, AxisScaling& down, double share) {
  for (AxisScaling* axis : {&across, &down})
    axis->scaled = static_cast<std::int64_t>(static_cast<double>(axis->length) / share);
  if (across.source * down.scaled > down.source * across.scaled) {
    across.scaled = down.scaled * across.source / down.source;
  } else {
    down.scaled = across.scaled * down.source / across.source;
  }
  for (AxisScaling* axis : {&across, &down})
    axis->start = std::llrint(static_cast<double>(axis->scaled - axis->length) / 2);
}

}  // namespace

Picture resized(Picture picture, const Resizing& how) {
  const std::int64_t width = how.width > 0 ? how.width : picture.width();
  const std::int64_t height = how.height > 0 ? how.height : picture.height();
  if (width == picture.width() && height == picture.height() && how.crop == 0) return picture;
  AxisScaling across{picture.width(), width, 0, width};
  AxisScaling down{picture.height(), height, 0, height};
  if (how.crop > 0) crop_middle(across, down, how.crop);
  const AxisTaps columns(across, how.filter);
  const AxisTaps rows(down, how.filter);
  // Each pass rounds, so their order shows. Pillow starts downwards if that removes over twice as many
  // pixels.
  if (down.source - down.scaled > 2 * std::max<std::int64_t>(across.source - across.scaled, 0))
    return resampled_across(resampled_down(picture, rows, 0), columns, 0, height);
  return resampled_down(resampled_across(picture, columns, rows.begin(), rows.end()), rows, rows.begin());
}

}  // namespace tercel
