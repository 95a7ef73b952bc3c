#include "steps/conv/winograd_guard.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/gemm.h"
#include "kernels/widen.h"
#include "kernels/winograd.h"

namespace tercel {
namespace {

/// An output's error is up to a millionth of the largest pixel of its patch. So it stays within about 2e-5 of
/// its own terms if no pixel is this many times another. In trained ResNets hardly any is.
constexpr float kUnevenRatio = 16;

/// Whole numbers, or whole multiples of one power of two, as in quantised and hand-made filters. Their sums
/// are exact the direct way.
bool lies_on_coarse_grid(std::span<const float> weights, float largest) {
  constexpr int kGridBits = 16;
  const double steps = std::ldexp(1.0, std::max(kGridBits - std::ilogb(largest), 0));
  return std::ranges::all_of(weights,
                             [&](float weight) { return weight * steps == std::trunc(weight * steps); });
}

/// The panels of a packed matrix, one at a time, as floats.
class FloatPanels {
 public:
  explicit FloatPanels(const PackedMatrix& weights)
      : weights_(weights),
        product_(weights.product(nullptr, 0, nullptr)),
        panel_(kernels::gemm_kernel(weights.format()).panel) {}

  /// It lasts until the next call.
  std::span<const float> at(int64_t column) {
    const int64_t depth = weights_.depth();
    if (product_.format == kernels::WeightFormat::Float32)
      return {weights_.data() + column * depth, static_cast<size_t>(depth * panel_.width)};
    wide_.resize(depth * panel_.width);
    kernels::widen_rows(
        product_.format, product_.column_scales, column,
        static_cast<const char*>(product_.packed_b) + column / panel_.width * panel_.bytes(depth), depth,
        wide_.data());
    return wide_;
  }

 private:
  const PackedMatrix& weights_;
  kernels::Gemm product_;
  kernels::PanelLayout panel_;
  std::vector<float> wide_;
};

/// A masked, pruned or block-diagonal filter ignores part of its window, which the check of pixels cannot
/// see. Channels that no filter reads do not count, and neither do the few zeros that rounding makes.
bool has_sparse_filter(std::span<const float> zeros, std::span<const float> channel_weights, int64_t taps) {
  constexpr float kMostZeros = 1.0F / 64;
  const auto all = static_cast<float>(taps * std::ssize(channel_weights));
  const auto unread = static_cast<float>(taps * std::ranges::count(channel_weights, 0.0F));
  return std::ranges::any_of(
      zeros, [&](float count) { return count < all && count - unread > kMostZeros * (all - unread); });
}

struct InputSpan {
  int64_t begin;
  int64_t end;
};

/// The inputs that the patch with this first output reads, without the padding.
InputSpan inputs_of_patch(const WindowAxis& axis, int64_t first) {
  return {std::max<int64_t>(axis.position(first, 0), 0),
          std::min(axis.position(first + kernels::kWinogradPatch - 1, axis.kernel), axis.input)};
}

struct PixelSpread {
  void include(kernels::MagnitudeRange range) {
    low = std::min(low, range.low);
    high = std::max(high, range.high);
  }
  bool is_even() const { return low * kUnevenRatio >= high; }

  float low = std::numeric_limits<float>::infinity();
  float high = 0;
};

/// The magnitudes of one image's pixels, and their range on each line.
struct MeasuredImage {
  bool has_even_lines(InputSpan rows) const {
    PixelSpread spread;
    for (int64_t y = rows.begin; y < rows.end; ++y) spread.include(lines[y]);
    return spread.is_even();
  }

  bool is_even(InputSpan rows, InputSpan columns) const {
    PixelSpread spread;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t i = y * width + columns.begin; i < y * width + columns.end; ++i)
        spread.include({pixels[i], pixels[i]});
    }
    return spread.is_even();
  }

  const float* pixels;
  const kernels::MagnitudeRange* lines;
  int64_t width;
};

/// Writes the output pixels of the image's uneven patches from `list` on, and returns the new end.
int64_t* list_uneven_patches(const MeasuredImage& image, const ImageWindow& window, int64_t first_pixel,
                             int64_t* list) {
  constexpr int64_t kSide = kernels::kWinogradPatch;
  const int64_t height = window.vertical.output;
  const int64_t width = window.horizontal.output;
  for (int64_t row = 0; row < height; row += kSide) {
    const InputSpan rows = inputs_of_patch(window.vertical, row);
    if (image.has_even_lines(rows)) continue;
    for (int64_t column = 0; column < width; column += kSide) {
      if (image.is_even(rows, inputs_of_patch(window.horizontal, column))) continue;
      for (int64_t y = row; y < std::min(row + kSide, height); ++y) {
        for (int64_t x = column; x < std::min(column + kSide, width); ++x)
          *list++ = first_pixel + y * width + x;
      }
    }
  }
  return list;
}

}  // namespace

std::optional<WinogradGuard> WinogradGuard::for_weights(const PackedMatrix& weights, int64_t channels) {
  const int64_t taps = weights.depth() / channels;
  const int64_t width = kernels::gemm_tile().columns;
  FloatPanels panels(weights);
  std::vector<float> channel_weights(channels);
  std::vector<float> zeros(round_up(weights.columns(), width));
  for (int64_t filter = 0; filter < weights.columns(); filter += width)
    kernels::survey_weights(panels.at(filter).data(), taps, channels, channel_weights.data(), &zeros[filter]);
  const float largest = std::ranges::max(channel_weights);
  bool is_coarse = true;
  for (int64_t filter = 0; filter < weights.columns() && is_coarse && std::isnormal(largest); filter += width)
    is_coarse = lies_on_coarse_grid(panels.at(filter), largest);
  if (is_coarse || has_sparse_filter(zeros, channel_weights, taps)) {
    return std::nullopt;
  }
  return WinogradGuard(std::move(channel_weights));
}

float WinogradGuard::magnitude(const float* pixel) const {
  float result = -1;
  if (pixel)
    kernels::measure_pixels(pixel, 1, std::ssize(channel_weights_), channel_weights_.data(), &result);
  return result;
}

bool WinogradGuard::are_even(std::span<const float> magnitudes) {
  PixelSpread spread;
  for (const float magnitude : magnitudes) {
    if (magnitude >= 0) spread.include({magnitude, magnitude});
  }
  return spread.is_even();
}

WinogradGuard::Check::Check(const WinogradGuard& guard, RunContext& context, const ImageWindow& window)
    : channel_weights_(guard.channel_weights_),
      window_(window),
      x_(context.floats(0)),
      magnitudes_(
          context.scratch<float>(window.images * window.vertical.input * window.horizontal.input).data()),
      lines_(context.scratch<kernels::MagnitudeRange>(window.images * window.vertical.input)),
      unsafe_(context.scratch<int64_t>(window.output_pixels()).data()) {}

void WinogradGuard::Check::measure(int64_t begin, int64_t end, int64_t shares) const {
  const int64_t channels = std::ssize(channel_weights_);
  const int64_t width = window_.horizontal.input;
  for (int64_t line = std::ssize(lines_) * begin / shares; line < std::ssize(lines_) * end / shares; ++line) {
    lines_[line] = kernels::measure_pixels(x_ + line * width * channels, width, channels,
                                           channel_weights_.data(), magnitudes_ + line * width);
  }
}

IntSpan WinogradGuard::Check::unsafe_pixels() const {
  const int64_t height = window_.vertical.input;
  const int64_t width = window_.horizontal.input;
  int64_t* end = unsafe_;
  for (int64_t image = 0; image < window_.images; ++image) {
    end = list_uneven_patches({magnitudes_ + image * height * width, lines_.data() + image * height, width},
                              window_, image * window_.vertical.output * window_.horizontal.output, end);
  }
  return {unsafe_, end};
}

}  // namespace tercel
