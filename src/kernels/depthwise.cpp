#include "kernels/depthwise.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/long_sum.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// Enough independent sums for two FMA units, with registers left for a row of five weights.
constexpr int kBlockPixels = 8;
constexpr int kFewestSlidingPixels = 4;

/// Up to `kBlockPixels` neighbours on one line of the output.
struct PixelBlock {
  const Depthwise& problem;
  /// The first line of the input and row of the filter that lie inside the image, and how many do.
  const float* x;
  const float* weights;
  int64_t kernel_rows;
  int64_t first_pixel;
  int64_t pixels;
  float* y;
  bool clamps;
};

template <int kPixels>
HWY_INLINE void finish_block(const PixelBlock& block, Vec (&sums)[kPixels]) {
  if (!block.clamps) return;
  const Vec low = splat(block.problem.epilogue.activation.alpha);
  const Vec high = splat(block.problem.epilogue.activation.beta);
  TERCEL_UNROLL for (Vec& sum : sums) sum = clamp(sum, low, high);
}

/// Loads each input once for all the pixels that use it. Padding is skipped by branches that go the same way
/// for every channel, and so cost next to nothing. It needs at least one vector of channels, and no window
/// that is all padding.
template <int kWidth, int kStride, int kPixels>
void sliding_block(const PixelBlock& block) {
  constexpr int kColumns = (kPixels - 1) * kStride + kWidth;
  const Depthwise& problem = block.problem;
  const int64_t channels = problem.channels;
  const int64_t line_stride = problem.vertical.dilation * problem.horizontal.input * channels;
  const int64_t start = problem.horizontal.position(block.first_pixel, 0);
  const int64_t first = std::max<int64_t>(-start, 0);
  const int64_t end = problem.horizontal.input - start;
  const int64_t kernel_rows = block.kernel_rows;
  const float* const x = block.x + (start + first) * channels;
  const float* const all_weights = block.weights;
  const float* const bias = problem.epilogue.bias;

  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = std::min(next, channels - kLanes);  // The last vector overlaps the one before.
    Vec sums[kPixels];
    TERCEL_UNROLL for (Vec& sum : sums) sum = load(bias + channel);
    for (int64_t row = 0; row < kernel_rows; ++row) {
      Vec weights[kWidth];
      TERCEL_UNROLL for (int k = 0; k < kWidth; ++k) {
        weights[k] = load(all_weights + (row * kWidth + k) * channels + channel);
      }
      int64_t offset = row * line_stride + channel;
      TERCEL_UNROLL for (int column = 0; column < kColumns; ++column) {
        if (column < kWidth - 1 && column < first) continue;
        if (column > kColumns - kWidth && column >= end) break;
        const Vec value = load(x + offset);
        offset = opaque(offset + channels);
        TERCEL_UNROLL for (int k = 0; k < kWidth; ++k) {
          const int reach = column - k;
          if (reach < 0 || reach % kStride != 0 || reach / kStride >= kPixels) continue;
          sums[reach / kStride] = hn::MulAdd(value, weights[k], sums[reach / kStride]);
        }
      }
    }
    finish_block(block, sums);
    float* y = block.y + channel;
    TERCEL_UNROLL for (const Vec& sum : sums) {
      store(sum, y);
      y = opaque(y + channels);
    }
  }
}

/// For a whole block that reads no padding, at least a vector of channels, and a sum that is not long.
void inner_block(const PixelBlock& block) {
  const Depthwise& problem = block.problem;
  const WindowAxis axis = problem.horizontal;
  const int64_t channels = problem.channels;
  const int64_t line_stride = problem.vertical.dilation * axis.input * channels;
  const int64_t pixel_stride = axis.stride * channels;
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = std::min(next, channels - kLanes);
    const float* weights = block.weights + channel;
    Vec sums[kBlockPixels];
    TERCEL_UNROLL for (Vec& sum : sums) sum = load(problem.epilogue.bias + channel);
    for (int64_t row = 0; row < block.kernel_rows; ++row) {
      const float* x = block.x + row * line_stride + axis.position(block.first_pixel, 0) * channels + channel;
      for (int64_t k = 0; k < axis.kernel; ++k, weights += channels) {
        const float* first = x + k * axis.dilation * channels;
        TERCEL_UNROLL for (int pixel = 0; pixel < kBlockPixels; ++pixel) {
          sums[pixel] = hn::MulAdd(load(first + pixel * pixel_stride), load(weights), sums[pixel]);
        }
      }
    }
    finish_block(block, sums);
    TERCEL_UNROLL for (int pixel = 0; pixel < kBlockPixels; ++pixel) {
      if (pixel < block.pixels) store(sums[pixel], block.y + pixel * channels + channel);
    }
  }
}

/// For any filter, stride, dilation, padding and number of channels.
void general_block(const PixelBlock& block) {
  const Depthwise& problem = block.problem;
  const WindowAxis& axis = problem.horizontal;
  const int64_t channels = problem.channels;
  const int64_t line_stride = problem.vertical.dilation * axis.input * channels;
  const int64_t taps = block.kernel_rows * axis.kernel;
  if (channels >= kLanes && !is_long_sum(taps) && axis.position(block.first_pixel, 0) >= 0 &&
      axis.position(block.first_pixel + kBlockPixels - 1, axis.kernel - 1) < axis.input) {
    return inner_block(block);
  }
  const int64_t block_taps = is_long_sum(taps) ? terms_per_block(taps) : taps;
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const int64_t available = channels - channel;
    Vec sums[kBlockPixels];
    // The blocks before this one, and how many taps it still has room for.
    std::array<float, kBlockPixels * kLanes> earlier;
    if (block_taps < taps) earlier.fill(0);
    int64_t room = block_taps;
    TERCEL_UNROLL for (Vec& sum : sums) sum = load_up_to(problem.epilogue.bias + channel, available);
    for (int64_t row = 0; row < block.kernel_rows; ++row) {
      const float* line = block.x + row * line_stride + channel;
      for (int64_t k = 0; k < axis.kernel; ++k) {
        if (HWY_UNLIKELY(room-- == 0)) {
          room = block_taps - 1;
          TERCEL_UNROLL for (int pixel = 0; pixel < kBlockPixels; ++pixel) {
            store(hn::Add(load(&earlier[pixel * kLanes]), sums[pixel]), &earlier[pixel * kLanes]);
            sums[pixel] = splat(0);
          }
        }
        const Vec weight =
            load_up_to(block.weights + (row * axis.kernel + k) * channels + channel, available);
        TERCEL_UNROLL for (int pixel = 0; pixel < kBlockPixels; ++pixel) {
          const int64_t column = axis.position(block.first_pixel + pixel, k);
          if (column < 0 || column >= axis.input) continue;
          sums[pixel] = hn::MulAdd(load_up_to(line + column * channels, available), weight, sums[pixel]);
        }
      }
    }
    if (block_taps < taps) {
      TERCEL_UNROLL for (int pixel = 0; pixel < kBlockPixels; ++pixel) {
        sums[pixel] = hn::Add(load(&earlier[pixel * kLanes]), sums[pixel]);
      }
    }
    finish_block(block, sums);
    TERCEL_UNROLL for (int pixel = 0; pixel < kBlockPixels; ++pixel) {
      if (pixel < block.pixels) store_up_to(sums[pixel], block.y + pixel * channels + channel, available);
    }
  }
}

using BlockFunction = void (*)(const PixelBlock&);

template <int kWidth, int kStride, int... kMorePixels>
constexpr std::array<BlockFunction, sizeof...(kMorePixels)> sliding_blocks(
    std::integer_sequence<int, kMorePixels...> /*pixels*/) {
  return {sliding_block<kWidth, kStride, kFewestSlidingPixels + kMorePixels>...};
}

template <int kWidth, int kStride>
constexpr auto kSlidingBlocks = sliding_blocks<kWidth, kStride>(
    std::make_integer_sequence<int, kBlockPixels + 1 - kFewestSlidingPixels>());

BlockFunction choose_block_function(const Depthwise& problem, int64_t pixels) {
  const WindowAxis& axis = problem.horizontal;
  if (problem.channels < kLanes || axis.dilation != 1 || axis.input == 0 ||
      std::max(axis.pad_begin, axis.pad_end) >= axis.kernel || pixels < kFewestSlidingPixels ||
      pixels > kBlockPixels || is_long_sum(problem.vertical.kernel * axis.kernel)) {
    return general_block;
  }
  const int64_t size = pixels - kFewestSlidingPixels;
  if (axis.kernel == 3 && axis.stride == 1) return kSlidingBlocks<3, 1>[size];
  if (axis.kernel == 3 && axis.stride == 2) return kSlidingBlocks<3, 2>[size];
  if (axis.kernel == 5 && axis.stride == 1) return kSlidingBlocks<5, 1>[size];
  if (axis.kernel == 5 && axis.stride == 2) return kSlidingBlocks<5, 2>[size];
  if (axis.kernel == 7 && axis.stride == 1) return kSlidingBlocks<7, 1>[size];
  return general_block;
}

}  // namespace

void depthwise_lines(const Depthwise& problem, int64_t line_begin, int64_t line_end) {
  const WindowAxis& vertical = problem.vertical;
  const Epilogue& epilogue = problem.epilogue;
  const int64_t width = problem.horizontal.output;
  const int64_t input_line = problem.horizontal.input * problem.channels;
  const int64_t output_line = width * problem.channels;
  const TileHeights blocks(width, kBlockPixels);
  const std::array compute{choose_block_function(problem, blocks.height),
                           choose_block_function(problem, blocks.height + 1)};
  const bool clamps = epilogue.activation.kind == Activation::Kind::Clamp && !epilogue.residual;

  for (int64_t line = line_begin; line < line_end; ++line) {
    const int64_t row = line % vertical.output;
    int64_t first = 0;
    int64_t end = vertical.kernel;
    while (first < end && vertical.position(row, first) < 0) ++first;
    while (first < end && vertical.position(row, end - 1) >= vertical.input) --end;
    const int64_t input_row =
        line / vertical.output * vertical.input + (first < end ? vertical.position(row, first) : 0);
    float* y = problem.y + line * output_line;
    for (int64_t pixel = 0; pixel < width;) {
      const int64_t extra = pixel < blocks.taller_rows() ? 1 : 0;
      compute[extra]({problem, problem.x + input_row * input_line,
                      problem.weights + first * problem.horizontal.kernel * problem.channels, end - first,
                      pixel, blocks.height + extra, y + pixel * problem.channels, clamps});
      pixel += blocks.height + extra;
    }

    for (int64_t i = 0; epilogue.residual && i < output_line; i += kLanes) {
      const int64_t available = output_line - i;
      const Vec residual = load_up_to(epilogue.residual + line * output_line + i, available);
      store_up_to(hn::Add(load_up_to(y + i, available), residual), y + i, available);
    }
    if (!clamps && epilogue.activation.kind != Activation::Kind::Identity) {
      kernels::activate(epilogue.activation, y, y, output_line);
    }
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(depthwise_lines);

void depthwise(const Depthwise& problem, std::int64_t line_begin, std::int64_t line_end) {
  HWY_DYNAMIC_DISPATCH(depthwise_lines)(problem, line_begin, line_end);
}

}  // namespace tercel::kernels
#endif
