// The loops of Winograd's method around its transforms. They work on words of 32 bits, each a float or a pair
// of 16-bit integers, through a `Kind`, which has these members:
//
//     kWordChannels                  the channels in a word
//     add_product(sums, inputs, weights)
//     transform_patch(problem, at, channel, points)   for one block of channels
//     transform_block(problem, filter, channel, points)   the weights of one panel and one block of channels
//     finish_patch(problem, at, filter, sums)   writes one panel of one patch, and returns the total of its
//     sums
#if defined(TERCEL_KERNELS_WINOGRAD_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_WINOGRAD_LOOPS_INL_H
#undef TERCEL_KERNELS_WINOGRAD_LOOPS_INL_H
#else
#define TERCEL_KERNELS_WINOGRAD_LOOPS_INL_H
#endif

#include <optional>
#include <utility>

#include "base/arithmetic.h"
#include "base/cache_size.h"
#include "kernels/tile-inl.h"
#include "kernels/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

inline constexpr int kSide = 6;
inline constexpr int64_t kBlockWords = 32;

// Inputs are [block of channels, patch, point, word], and the sums of one panel of filters are
// [patch, point, filter], so that the transforms go through them in order.
inline constexpr int64_t kPatchInputs = kWinogradPoints * kBlockWords;
inline constexpr int64_t kPatchSums = kWinogradPoints * kPanelWidth;
// A block of weights is [point, word, filter]. The gap keeps the points out of one set of the cache.
inline constexpr int64_t kPointWeights = kBlockWords * kPanelWidth + kCacheLineFloats;
inline constexpr int64_t kBlockWeights = kWinogradPoints * kPointWeights;

template <class Kind>
inline constexpr int64_t kBlockChannelsOf = kBlockWords * Kind::kWordChannels;

/// Walks through the patches, and knows each one's first pixel in the output.
struct PatchCursor {
  PatchCursor(const Winograd& problem, int64_t patch)
      : height(problem.vertical.output), width(problem.horizontal.output) {
    const int64_t down = (height + kWinogradPatch - 1) / kWinogradPatch;
    const int64_t across = (width + kWinogradPatch - 1) / kWinogradPatch;
    image = patch / (down * across);
    row = patch / across % down * kWinogradPatch;
    column = patch % across * kWinogradPatch;
  }

  void advance() {
    if ((column += kWinogradPatch) < width) return;
    column = 0;
    if ((row += kWinogradPatch) < height) return;
    row = 0;
    ++image;
  }

  int64_t height;
  int64_t width;
  int64_t image;
  int64_t row;
  int64_t column;
};

/// Where the pixels that a patch reads are. Those outside the image are `padding`.
template <class T>
class PatchPixels {
 public:
  PatchPixels(const Winograd& problem, const PatchCursor& at, const T* x, const T* padding)
      : channels_(problem.channels),
        height_(problem.vertical.input),
        width_(problem.horizontal.input),
        top_(at.row - problem.vertical.pad_begin),
        left_(at.column - problem.horizontal.pad_begin),
        image_(x + at.image * height_ * width_ * channels_),
        padding_(padding) {}

  HWY_INLINE std::array<const T*, kSide> line(int64_t number) const {
    const int64_t row = top_ + number;
    const uint64_t inside = row >= 0 && row < height_ ? width_ : 0;
    std::array<const T*, kSide> pixels;
    TERCEL_UNROLL for (int c = 0; c < kSide; ++c) pixels[c] =
        static_cast<uint64_t>(left_ + c) < inside ? image_ + (row * width_ + left_ + c) * channels_
                                                  : padding_;
    return pixels;
  }

 private:
  int64_t channels_;
  int64_t height_;
  int64_t width_;
  int64_t top_;
  int64_t left_;
  const T* image_;
  const T* padding_;
};

/// The packed weights of one panel and one block of channels.
struct BlockTaps {
  BlockTaps(const Winograd& problem, int64_t filter, int64_t channel) {
    const PanelLayout& panel = gemm_kernel(problem.format).panel;
    row_bytes = problem.format == WeightFormat::Int8 ? kPanelWidth : panel.row_bytes;
    tap_bytes = problem.channels * row_bytes;
    first = static_cast<const char*>(problem.packed_weights) +
            filter / kPanelWidth * panel.bytes(9 * problem.channels) + channel * row_bytes;
  }

  int64_t row_bytes;
  int64_t tap_bytes;
  const char* first;
};

/// The products of one block of channels and one panel of filters.
struct BlockProducts {
  const float* inputs;
  const float* weights;
  float* sums;
  int64_t words;
  bool accumulates;
  /// The taps to fetch from memory meanwhile, or null.
  const BlockTaps* next_taps;
};

template <class Kind, int kRows, int kVectors>
void multiply_patches(const BlockProducts& products, int64_t first) {
  auto [inputs, weights, out, words, accumulates, next_taps] = products;
  inputs += first * kPatchInputs;
  out += first * kPatchSums;
  const auto sum_offset = [](int i) { return i / kVectors * kPatchSums + i % kVectors * kLanes; };
  for (int64_t point = 0; point < kWinogradPoints; ++point) {
    if (next_taps) {
      const int64_t quarter = kBlockChannelsOf<Kind> / 4 * next_taps->row_bytes;
      const char* part = next_taps->first + point / 4 * next_taps->tap_bytes + point % 4 * quarter;
      for (int64_t i = 0; i < quarter; i += kCacheLineBytes) __builtin_prefetch(part + i, 0, 2);
    }
    Vec sums[kRows * kVectors];
    TERCEL_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = accumulates ? load(out + sum_offset(i)) : splat(0);
    }
#pragma GCC unroll 4
    for (int64_t k = 0; k < words; ++k) {
      Vec row[kVectors];
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) row[v] = load(weights + k * kPanelWidth + v * kLanes);
      TERCEL_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i] =
            Kind::add_product(sums[i], splat(inputs[i / kVectors * kPatchInputs + k]), row[i % kVectors]);
      }
    }
    TERCEL_UNROLL for (int i = 0; i < kRows * kVectors; ++i) store(sums[i], out + sum_offset(i));
    inputs += kBlockWords;
    weights += kPointWeights;
    out += kPanelWidth;
  }
}

template <class Kind, int kVectors, int... kHeights>
constexpr auto patch_functions(std::integer_sequence<int, kHeights...> /*heights*/) {
  return std::array{multiply_patches<Kind, kHeights + 1, kVectors>...};
}

/// By vectors less one, and then by rows less one.
template <class Kind>
inline constexpr std::array kPatchFunctions{
    patch_functions<Kind, 1>(std::make_integer_sequence<int, kTileRows>()),
    patch_functions<Kind, kTileVectors>(std::make_integer_sequence<int, kTileRows>())};

template <class Kind>
struct WinogradLoops {
  static constexpr int64_t kChannels = kBlockChannelsOf<Kind>;

  static int64_t input_words(int64_t channels, int64_t patches) {
    return ceil_div(channels, kChannels) * patches * kPatchInputs;
  }
  static int64_t work_words(int64_t patches) { return kBlockWeights + patches * kPatchSums; }
  static int64_t weight_words(int64_t channels, int64_t filters) {
    return ceil_div(filters, kPanelWidth) * ceil_div(channels, kChannels) * kBlockWeights;
  }

  static void transform_weights(const Winograd& problem, float* points) {
    for (int64_t filter = 0; filter < problem.filters; filter += kPanelWidth) {
      for (int64_t channel = 0; channel < problem.channels; channel += kChannels, points += kBlockWeights)
        Kind::transform_block(problem, filter, channel, points);
    }
  }

  static void transform_inputs(const Winograd& problem, const WinogradStrip& strip, int64_t begin,
                               int64_t end) {
    PatchCursor at(problem, strip.first + begin);
    for (int64_t patch = begin; patch < end; ++patch, at.advance()) {
      float* points = strip.inputs + patch * kPatchInputs;
      for (int64_t channel = 0; channel < problem.channels;
           channel += kChannels, points += strip.patches * kPatchInputs)
        Kind::transform_patch(problem, at, channel, points);
    }
  }

  static void multiply_panel(const Winograd& problem, const WinogradStrip& strip, int64_t filter,
                             float* weights, float* sums) {
    const TileHeights rows(strip.patches);
    const int64_t blocks = ceil_div(problem.channels, kChannels);
    const auto& functions = kPatchFunctions<Kind>[problem.filters - filter > kLanes ? 1 : 0];
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t channel = block * kChannels;
      BlockProducts products{strip.inputs + block * strip.patches * kPatchInputs,
                             weights,
                             sums,
                             std::min(kChannels, problem.channels - channel) / Kind::kWordChannels,
                             block > 0,
                             nullptr};
      std::optional<BlockTaps> next_taps;
      if (problem.transformed_weights) {
        products.weights =
            problem.transformed_weights + (filter / kPanelWidth * blocks + block) * kBlockWeights;
      } else {
        Kind::transform_block(problem, filter, channel, weights);
        products.next_taps = block + 1 < blocks ? &next_taps.emplace(problem, filter, channel + kChannels)
                                                : &next_taps.emplace(problem, filter + kPanelWidth, 0);
      }
      for (int64_t tile = 0, first = 0; tile < rows.tiles; ++tile, products.next_taps = nullptr) {
        const int64_t height = rows.height + (tile < rows.taller ? 1 : 0);
        functions[height - 1](products, first);
        first += height;
      }
    }
  }

  static bool finish_strip(const Winograd& problem, const WinogradStrip& strip, int64_t filter_begin,
                           int64_t filter_end, float* work) {
    float* sums = work + kBlockWeights;
    const PatchCursor first(problem, strip.first);
    Vec total = splat(0);
    for (int64_t filter = filter_begin; filter < filter_end; filter += kPanelWidth) {
      multiply_panel(problem, strip, filter, work, sums);
      PatchCursor at = first;
      for (int64_t patch = 0; patch < strip.patches; ++patch, at.advance())
        total = hn::Add(total, Kind::finish_patch(problem, at, filter, sums + patch * kPatchSums));
    }
    return hn::AllTrue(kFloats, hn::IsFinite(total));
  }

  static constexpr WinogradKernel kernel(double direct_cost) {
    return {Kind::kWordChannels, direct_cost,       input_words,      work_words,
            weight_words,        transform_weights, transform_inputs, finish_strip};
  }
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
