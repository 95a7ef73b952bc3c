#include "kernels/winograd.h"

#include <limits>

#include "kernels/widen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlockChannels = kBlockWords;

struct FloatKind {
  static constexpr int64_t kWordChannels = 1;

  static HWY_INLINE Vec add_product(Vec sums, Vec inputs, Vec weights) {
    return hn::MulAdd(inputs, weights, sums);
  }
  static void transform_patch(const Winograd& problem, const PatchCursor& at, int64_t channel, float* points);
  static void transform_block(const Winograd& problem, int64_t filter, int64_t channel, float* points);
  static Vec finish_patch(const Winograd& problem, const PatchCursor& at, int64_t filter, const float* sums);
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

HWY_NOINLINE void FloatKind::transform_patch(const Winograd& problem, const PatchCursor& at, int64_t channel,
                                             float* points) {
  static constexpr std::array<float, kBlockChannels> kPadding{};
  constexpr int64_t kLine = kSide * kBlockChannels;
  const int64_t count = std::min(kBlockChannels, problem.channels - channel);
  const PatchPixels pixels(problem, at, static_cast<const float*>(problem.x) + channel, kPadding.data());
  alignas(64) std::array<float, kPatchInputs> lines;
  for (int64_t row = 0; row < kSide; ++row) transform_line(pixels.line(row), count, &lines[row * kLine]);
  for (int64_t column = 0; column < kLine; column += kBlockChannels) {
    for (int64_t i = column; i < column + count; i += kLanes) {
      store_all(input_points(load_points(&lines[i], kLine)), points + i, kLine);
    }
  }
}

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

void FloatKind::transform_block(const Winograd& problem, int64_t filter, int64_t channel, float* points) {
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

HWY_NOINLINE Vec FloatKind::finish_patch(const Winograd& problem, const PatchCursor& at, int64_t filter,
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
  auto* const y = static_cast<float*>(problem.y);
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

constexpr WinogradKernel kFloatKernel = WinogradLoops<FloatKind>::kernel(1);

}  // namespace

const WinogradKernel& winograd_of_floats() { return kFloatKernel; }

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(winograd_of_floats);

const WinogradKernel& float_winograd_kernel() { return HWY_DYNAMIC_DISPATCH(winograd_of_floats)(); }

}  // namespace tercel::kernels
#endif
