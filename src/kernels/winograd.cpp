#include "kernels/winograd.h"

#include <limits>
#include <optional>
#include <utility>

#include "base/cache_size.h"
#include "kernels/widen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/tile-inl.h"
#include "kernels/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockChannels = 32;

// Inputs are [block of channels, patch, point, channel], and the sums of one panel of filters are
// [patch, point, filter], so that the transforms go through them in order.
constexpr int64_t kPatchInputs = kWinogradPoints * kBlockChannels;
constexpr int64_t kPatchSums = kWinogradPoints * kPanelWidth;
// A block of weights is [point, channel, filter]. The gap keeps the points out of one set of the cache.
constexpr int64_t kPointWeights = kBlockChannels * kPanelWidth + kCacheLineFloats;
constexpr int64_t kBlockWeights = kWinogradPoints * kPointWeights;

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

HWY_INLINE Points load_points(const float* from, int64_t stride) {
  Points points;
  TERCEL_UNROLL for (int i = 0; i < kSide; ++i) points.at[i] = load(from + i * stride);
  return points;
}

template <class Vectors>
HWY_INLINE void store_all(const Vectors& vectors, float* to, int64_t stride) {
  TERCEL_UNROLL for (const Vec& vector : vectors.at) {
    store(vector, to);
    to += stride;
  }
}

/// Transforms six neighbouring pixels, `count` channels of each.
HWY_INLINE void transform_line(const std::array<const float*, kSide>& pixels, int64_t count, float* points) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    Points line;
    TERCEL_UNROLL for (int c = 0; c < kSide; ++c) line.at[c] = load(pixels[c] + i);
    store_all(input_points(line), points + i, kBlockChannels);
  }
  if (HWY_LIKELY(i == count)) return;
  for (int c = 0; c < kSide; ++c)
    store(load_first(pixels[c] + i, count - i), points + c * kBlockChannels + i);
  store_all(input_points(load_points(points + i, kBlockChannels)), points + i, kBlockChannels);
}

/// For one block of channels.
HWY_NOINLINE void transform_patch(const Winograd& problem, const PatchCursor& at, int64_t channel,
                                  float* points) {
  static constexpr std::array<float, kBlockChannels> kPadding{};
  constexpr int64_t kLine = kSide * kBlockChannels;
  const int64_t channels = problem.channels;
  const int64_t count = std::min(kBlockChannels, channels - channel);
  const int64_t height = problem.vertical.input;
  const int64_t width = problem.horizontal.input;
  const int64_t top = at.row - problem.vertical.pad_begin;
  const int64_t left = at.column - problem.horizontal.pad_begin;
  const float* const image = problem.x + at.image * height * width * channels + channel;

  alignas(64) std::array<float, kPatchInputs> lines;
  for (int64_t row = top; row < top + kSide; ++row) {
    const uint64_t inside = row >= 0 && row < height ? width : 0;
    std::array<const float*, kSide> pixels;
    TERCEL_UNROLL for (int c = 0; c < kSide; ++c) {
      const bool is_inside = static_cast<uint64_t>(left + c) < inside;
      pixels[c] = is_inside ? image + (row * width + left + c) * channels : kPadding.data();
    }
    transform_line(pixels, count, &lines[(row - top) * kLine]);
  }
  for (int64_t column = 0; column < kLine; column += kBlockChannels) {
    for (int64_t i = column; i < column + count; i += kLanes) {
      store_all(input_points(load_points(&lines[i], kLine)), points + i, kLine);
    }
  }
}

/// The packed weights of one panel and one block of channels.
struct BlockTaps {
  BlockTaps(const Winograd& problem, int64_t filter, int64_t channel)
      : row_bytes(gemm_kernel(problem.format).panel.row_bytes),
        tap_bytes(problem.channels * row_bytes),
        first(static_cast<const char*>(problem.packed_weights) + filter / kPanelWidth * 9 * tap_bytes +
              channel * row_bytes) {}

  int64_t row_bytes;
  int64_t tap_bytes;
  const char* first;
};

/// `count` floats of each tap.
void transform_taps(const float* HWY_RESTRICT taps, int64_t tap_stride, int64_t count,
                    float* HWY_RESTRICT points) {
  for (int64_t i = 0; i < count; i += kLanes) {
    std::array<Points, 3> columns;
    TERCEL_UNROLL for (int c = 0; c < 3; ++c) {
      const float* tap = taps + c * tap_stride + i;
      columns[c] = weight_points(load(tap), load(tap + 3 * tap_stride), load(tap + 6 * tap_stride));
    }
    TERCEL_UNROLL for (int r = 0; r < kSide; ++r) {
      store_all(weight_points(columns[0].at[r], columns[1].at[r], columns[2].at[r]),
                points + r * kSide * kPointWeights + i, kPointWeights);
    }
  }
}

void transform_block(const Winograd& problem, int64_t filter, int64_t channel, float* points) {
  const BlockTaps taps(problem, filter, channel);
  const int64_t rows = std::min(kBlockChannels, problem.channels - channel);
  if (problem.format == WeightFormat::Float32) {
    return transform_taps(reinterpret_cast<const float*>(taps.first), problem.channels * kPanelWidth,
                          rows * kPanelWidth, points);
  }
  // A few rows at a time, which stay in the level 1 cache beside the points.
  constexpr int64_t kRows = 8;
  alignas(64) std::array<float, 9 * kRows * kPanelWidth> wide;
  for (int64_t row = 0; row < rows; row += kRows) {
    const int64_t count = std::min(kRows, rows - row);
    for (int64_t tap = 0; tap < 9; ++tap) {
      widen_rows(problem.format, problem.column_scales, filter,
                 taps.first + tap * taps.tap_bytes + row * taps.row_bytes, count,
                 &wide[tap * kRows * kPanelWidth]);
    }
    transform_taps(wide.data(), kRows * kPanelWidth, count * kPanelWidth, points + row * kPanelWidth);
  }
}

/// The products of one block of channels and one panel of filters.
struct BlockProducts {
  const float* inputs;
  const float* weights;
  float* sums;
  int64_t channels;
  bool accumulates;
  /// The taps to fetch from memory meanwhile, or null.
  const BlockTaps* next_taps;
};

template <int kRows, int kVectors>
void multiply_patches(const BlockProducts& products, int64_t first) {
  auto [inputs, weights, out, channels, accumulates, next_taps] = products;
  inputs += first * kPatchInputs;
  out += first * kPatchSums;
  const auto sum_offset = [](int i) { return i / kVectors * kPatchSums + i % kVectors * kLanes; };
  for (int64_t point = 0; point < kWinogradPoints; ++point) {
    if (next_taps) {
      const int64_t quarter = kBlockChannels / 4 * next_taps->row_bytes;
      const char* part = next_taps->first + point / 4 * next_taps->tap_bytes + point % 4 * quarter;
      for (int64_t i = 0; i < quarter; i += kCacheLineBytes) __builtin_prefetch(part + i, 0, 2);
    }
    Vec sums[kRows * kVectors];
    TERCEL_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = accumulates ? load(out + sum_offset(i)) : splat(0);
    }
#pragma GCC unroll 4
    for (int64_t k = 0; k < channels; ++k) {
      Vec row[kVectors];
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) row[v] = load(weights + k * kPanelWidth + v * kLanes);
      TERCEL_UNROLL for (int i = 0; i < kRows * kVectors; ++i) {
        sums[i] = hn::MulAdd(splat(inputs[i / kVectors * kPatchInputs + k]), row[i % kVectors], sums[i]);
      }
    }
    TERCEL_UNROLL for (int i = 0; i < kRows * kVectors; ++i) store(sums[i], out + sum_offset(i));
    inputs += kBlockChannels;
    weights += kPointWeights;
    out += kPanelWidth;
  }
}

template <int kVectors, int... kHeights>
constexpr auto patch_functions(std::integer_sequence<int, kHeights...> /*heights*/) {
  return std::array{multiply_patches<kHeights + 1, kVectors>...};
}

/// By vectors less one, and then by rows less one.
constexpr std::array kPatchFunctions{
    patch_functions<1>(std::make_integer_sequence<int, kTileRows>()),
    patch_functions<kTileVectors>(std::make_integer_sequence<int, kTileRows>())};

int64_t count_blocks(int64_t channels) { return (channels + kBlockChannels - 1) / kBlockChannels; }

void multiply_panel(const Winograd& problem, const WinogradStrip& strip, int64_t filter, float* weights,
                    float* sums) {
  const TileHeights rows(strip.patches);
  const int64_t blocks = count_blocks(problem.channels);
  const auto& functions = kPatchFunctions[problem.filters - filter > kLanes ? 1 : 0];
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t channel = block * kBlockChannels;
    BlockProducts products{strip.inputs + block * strip.patches * kPatchInputs,  weights,   sums,
                           std::min(kBlockChannels, problem.channels - channel), block > 0, nullptr};
    std::optional<BlockTaps> next_taps;
    if (problem.transformed_weights) {
      products.weights =
          problem.transformed_weights + (filter / kPanelWidth * blocks + block) * kBlockWeights;
    } else {
      transform_block(problem, filter, channel, weights);
      products.next_taps = block + 1 < blocks ? &next_taps.emplace(problem, filter, channel + kBlockChannels)
                                              : &next_taps.emplace(problem, filter + kPanelWidth, 0);
    }
    for (int64_t tile = 0, first = 0; tile < rows.tiles; ++tile, products.next_taps = nullptr) {
      const int64_t height = rows.height + (tile < rows.taller ? 1 : 0);
      functions[height - 1](products, first);
      first += height;
    }
  }
}

/// Writes one panel of filters of one patch. Returns the total of its sums, which shows any that is not
/// finite.
HWY_NOINLINE Vec finish_patch(const Winograd& problem, const PatchCursor& at, int64_t filter,
                              const float* sums) {
  constexpr int64_t kLine = kSide * kPanelWidth;
  alignas(64) std::array<float, kWinogradPatch * kLine> lines;
  const int64_t filters = problem.filters;
  const int64_t count = std::min(kPanelWidth, filters - filter);
  for (int64_t column = 0; column < kLine; column += kPanelWidth) {
    for (int64_t i = column; i < column + count; i += kLanes)
      store_all(output_pixels(load_points(sums + i, kLine)), &lines[i], kLine);
  }

  const int64_t line = at.width * filters;
  const int64_t corner = (at.image * at.height + at.row) * line + at.column * filters + filter;
  const int64_t height = std::min(kWinogradPatch, at.height - at.row);
  const int64_t width = at.width - at.column;
  const float* const biases = problem.epilogue.bias;
  const float* const residual = problem.epilogue.residual;
  const Activation activation = problem.epilogue.activation;
  const bool clamps = activation.kind == Activation::Kind::Clamp;
  const Vec low = splat(clamps ? activation.alpha : -std::numeric_limits<float>::infinity());
  const Vec high = splat(clamps ? activation.beta : std::numeric_limits<float>::infinity());
  float* const y = problem.y;
  Vec total = splat(0);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec bias = load_up_to(biases + filter + i, count - i);
    for (int64_t row = 0; row < height; ++row) {
      const Pixels pixels = output_pixels(load_points(&lines[row * kLine + i], kPanelWidth));
      total =
          hn::Add(total, hn::Add(hn::Add(pixels.at[0], pixels.at[1]), hn::Add(pixels.at[2], pixels.at[3])));
      int64_t offset = corner + row * line + i;
      TERCEL_UNROLL for (int c = 0; c < kWinogradPatch; ++c, offset += filters) {
        if (c >= width) break;
        Vec value = hn::Add(pixels.at[c], bias);
        if (residual) value = hn::Add(value, load_up_to(residual + offset, count - i));
        store_up_to(clamp(value, low, high), y + offset, count - i);
      }
    }
  }
  return total;
}

}  // namespace

int64_t input_floats(int64_t channels, int64_t patches) {
  return count_blocks(channels) * patches * kPatchInputs;
}

int64_t work_floats(int64_t patches) { return kBlockWeights + patches * kPatchSums; }

int64_t weight_floats(int64_t channels, int64_t filters) {
  return (filters + kPanelWidth - 1) / kPanelWidth * count_blocks(channels) * kBlockWeights;
}

void transform_weights(const Winograd& problem, float* points) {
  for (int64_t filter = 0; filter < problem.filters; filter += kPanelWidth) {
    for (int64_t channel = 0; channel < problem.channels;
         channel += kBlockChannels, points += kBlockWeights) {
      transform_block(problem, filter, channel, points);
    }
  }
}

void transform_inputs(const Winograd& problem, const WinogradStrip& strip, int64_t begin, int64_t end) {
  PatchCursor at(problem, strip.first + begin);
  for (int64_t patch = begin; patch < end; ++patch, at.advance()) {
    float* points = strip.inputs + patch * kPatchInputs;
    for (int64_t channel = 0; channel < problem.channels; channel += kBlockChannels) {
      transform_patch(problem, at, channel, points + channel * kWinogradPoints * strip.patches);
    }
  }
}

bool finish_strip(const Winograd& problem, const WinogradStrip& strip, int64_t filter_begin,
                  int64_t filter_end, float* work) {
  float* sums = work + kBlockWeights;
  const PatchCursor first(problem, strip.first);
  Vec total = splat(0);
  for (int64_t filter = filter_begin; filter < filter_end; filter += kPanelWidth) {
    multiply_panel(problem, strip, filter, work, sums);
    PatchCursor at = first;
    for (int64_t patch = 0; patch < strip.patches; ++patch, at.advance()) {
      total = hn::Add(total, finish_patch(problem, at, filter, sums + patch * kPatchSums));
    }
  }
  return hn::AllTrue(kFloats, hn::IsFinite(total));
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(input_floats);
HWY_EXPORT(work_floats);
HWY_EXPORT(weight_floats);
HWY_EXPORT(transform_weights);
HWY_EXPORT(transform_inputs);
HWY_EXPORT(finish_strip);

std::int64_t winograd_input_floats(std::int64_t channels, std::int64_t patches) {
  return HWY_DYNAMIC_DISPATCH(input_floats)(channels, patches);
}

std::int64_t winograd_work_floats(std::int64_t patches) { return HWY_DYNAMIC_DISPATCH(work_floats)(patches); }

std::int64_t winograd_weight_floats(std::int64_t channels, std::int64_t filters) {
  return HWY_DYNAMIC_DISPATCH(weight_floats)(channels, filters);
}

void transform_winograd_weights(const Winograd& problem, float* transformed) {
  HWY_DYNAMIC_DISPATCH(transform_weights)(problem, transformed);
}

void transform_winograd_inputs(const Winograd& problem, const WinogradStrip& strip, std::int64_t begin,
                               std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(transform_inputs)(problem, strip, begin, end);
}

bool finish_winograd_strip(const Winograd& problem, const WinogradStrip& strip, std::int64_t filter_begin,
                           std::int64_t filter_end, float* work) {
  return HWY_DYNAMIC_DISPATCH(finish_strip)(problem, strip, filter_begin, filter_end, work);
}

}  // namespace tercel::kernels
#endif
