#include "kernels/int8/depthwise.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/cache_size.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/depthwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr int kTilePixels = 4;

/// An image goes through the level 1 cache in parts of some lines, pixels and channels.
struct ImageParts {
  static constexpr int64_t kChannels = 128;
  static constexpr int64_t kQuads = 6 * 1024;

  ImageParts(const WindowAxis& vertical, const WindowAxis& horizontal, int64_t channels)
      : is_column(horizontal.output == 1),
        groups(ceil_div(vertical.kernel, 4)),
        shared_lines(vertical.kernel < 4 && vertical.dilation == 1 && !is_column
                         ? (4 - vertical.kernel) / vertical.stride + 1
                         : 1),
        most_channels(std::min(channels, 2 * kChannels - 1)) {
    // Neighbouring parts both interleave the columns that they share, which must not be most of them.
    const int64_t reach = (horizontal.kernel - 1) * horizontal.dilation + 1;
    const int64_t usual = channels == most_channels ? channels : kChannels;
    const int64_t columns = std::max(kQuads / groups / usual, checked_mul(3, reach));
    pixels = round_up(std::min(ceil_div(columns - reach, horizontal.stride), horizontal.output), kTilePixels);
    if (is_column) pixels = 1;
    const int64_t line_columns = checked_add(checked_mul(pixels - 1, horizontal.stride), reach);
    blocks = std::max<int64_t>(kQuads / groups / usual / line_columns, 1);
    if (is_column) blocks = round_up(std::min(blocks, vertical.output), kTilePixels);
    // A last vector may reach past the channels, as it is written and as it is read.
    group_quads =
        round_up(checked_add(checked_mul(line_columns, most_channels), kByteLanes), kCacheLineFloats);
  }

  /// The output is one pixel wide, as TensorFlow Lite lays out a signal. A tile then goes down the lines.
  bool is_column;
  /// Of four rows of the filter.
  int64_t groups;
  /// A filter of fewer than four rows meets the same quads again further down. So a block of groups serves
  /// this many lines of the output.
  int64_t shared_lines;
  int64_t most_channels;
  int64_t pixels;
  int64_t blocks;
  int64_t group_quads;
};

/// Four lines of the input. One that lies in the padding is a vector of zero points, and does not advance.
struct FourLines {
  HWY_INLINE void interleave(int64_t from, int64_t count, int32_t* quads) const {
    const auto write = [&](int64_t i, int64_t available) HWY_ATTR {
      const auto line = [&](int r) HWY_ATTR {
        return load_bytes_up_to(kBytes, starts[r] + ((from + i) & advances[r]), available);
      };
      store_quads(line(0), line(1), line(2), line(3), quads + i);
    };
    int64_t i = 0;
    for (; i + kByteLanes <= count; i += kByteLanes) write(i, kByteLanes);
    if (i < count) write(i, count - i);
  }

  std::array<const uint8_t*, 4> starts;
  std::array<int64_t, 4> advances;
};

/// A part of one image, whose inputs are quads.
struct QuadPart {
  const ByteDepthwise& problem;
  const ImageParts& parts;
  /// [block, group, column, channel]
  int32_t* quads;
  /// Counted through all images.
  int64_t first_line;
  int64_t lines;
  int64_t first_pixel;
  int64_t pixels;
  int64_t first_channel;
  int64_t channels;

  /// Between the quads of a tile's pixels.
  int64_t pixel_step() const {
    return parts.is_column ? parts.groups * parts.group_quads : problem.horizontal.stride * channels;
  }
};

/// The weights of some channels, for a filter of a usual size. They stay in registers, and a tile loads each
/// of its inputs once.
template <class Dot, int kVectors, int kGroups, int kColumns, int kStride, int kSets = 1>
class SlidingTaps {
 public:
  /// `shift` is how far the window lies below the top of the quads, in bits.
  HWY_INLINE SlidingTaps(const QuadPart& part, const int32_t* weights, int shift)
      : channels_(part.channels), group_quads_(part.parts.group_quads) {
    TERCEL_UNROLL for (int i = 0; i < kSets * kGroups * kColumns * kVectors; ++i) {
      const Ints quads =
          load_ints(weights + i / kVectors * part.problem.filters->stride + i % kVectors * kLanes);
      weights_[i / kVectors][i % kVectors] =
          Dot::weights(kGroups == 1 ? hn::ShiftLeftSame(quads, shift) : quads);
    }
  }

  HWY_INLINE void add(Ints (&sums)[kTilePixels][kVectors], const int32_t* quads) const {
    TERCEL_UNROLL for (int group = 0; group < kGroups; ++group) {
      const int32_t* x = quads + group * group_quads_;
      TERCEL_UNROLL for (int column = 0; column < (kTilePixels - 1) * kStride + kColumns;
                         ++column, x = opaque(x + channels_)) {
        TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
          const auto inputs = Dot::inputs(load_ints(x + v * kLanes));
          TERCEL_UNROLL for (int p = 0; p < kTilePixels; ++p) {
            const int k = column - p * kStride;
            if (k < 0 || k >= kColumns) continue;
            TERCEL_UNROLL for (int set = 0; set < kSets; ++set) sums[p][v] =
                Dot::add(sums[p][v], inputs, weights_[(set * kGroups + group) * kColumns + k][v]);
          }
        }
      }
    }
  }

 private:
  decltype(Dot::weights(Ints())) weights_[kSets * kGroups * kColumns][kVectors];
  int64_t channels_;
  int64_t group_quads_;
};

/// The same for any filter.
template <class Dot, int kVectors>
struct AnyTaps {
  HWY_INLINE void add(Ints (&sums)[kTilePixels][kVectors], const int32_t* quads) const {
    const ByteFilters& filters = *part.problem.filters;
    const WindowAxis& axis = part.problem.horizontal;
    const int64_t pixel_step = part.pixel_step();
    const int32_t* w = weights;
    for (int64_t set = 0; set < filters.sets; ++set) {
      for (int64_t group = 0; group < part.parts.groups; ++group) {
        for (int64_t k = 0; k < axis.kernel; ++k, w += filters.stride) {
          const int32_t* x = quads + group * part.parts.group_quads + k * axis.dilation * part.channels;
          TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
            const auto tap = Dot::weights(hn::ShiftLeftSame(load_ints(w + v * kLanes), shift));
            TERCEL_UNROLL for (int p = 0; p < kTilePixels; ++p) sums[p][v] =
                Dot::add(sums[p][v], Dot::inputs(load_ints(x + p * pixel_step + v * kLanes)), tap);
          }
        }
      }
    }
  }

  const QuadPart& part;
  const int32_t* weights;
  int shift;
};

/// A line's last tile also computes pixels that it does not store, from whatever the quads hold there.
template <class Taps, int kVectors>
void convolve_channels(const QuadPart& part, int64_t channel) {
  const ByteDepthwise& problem = part.problem;
  const ByteFilters& filters = *problem.filters;
  const int64_t first = part.first_channel + channel;
  const TileOutput output(problem.epilogue, problem.y, problem.channels, first, problem.channels);
  Ints starts[kVectors];
  TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
    const int64_t at = first + v * kLanes;
    starts[v] = first_sums(problem.epilogue.integers, at, load_ints(&filters.errors[at]),
                           load_ints(&filters.totals[at]));
  }
  const int64_t shared_lines = part.parts.shared_lines;
  const int64_t tile_step = kTilePixels * part.pixel_step();
  const int64_t lines = part.parts.is_column ? 1 : part.lines;
  const int64_t pixels = part.parts.is_column ? part.lines : part.pixels;
  for (int64_t offset = 0; offset < shared_lines; ++offset) {
    const Taps taps{part, &filters.quads[first], static_cast<int>(8 * offset * problem.vertical.stride)};
    const int32_t* block = part.quads + channel;
    for (int64_t line = offset; line < lines;
         line += shared_lines, block += part.parts.groups * part.parts.group_quads) {
      int64_t pixel = (part.first_line + line) * problem.horizontal.output + part.first_pixel;
      const int32_t* x = block;
      for (int64_t left = pixels; left > 0; left -= kTilePixels, pixel += kTilePixels, x += tile_step) {
        Ints sums[kTilePixels][kVectors];
        TERCEL_UNROLL for (int i = 0; i < kTilePixels * kVectors; ++i) sums[i / kVectors][i % kVectors] =
            starts[i % kVectors];
        taps.add(sums, x);
        output.store(sums, pixel, left);
      }
    }
  }
}

using ChannelsFunction = void (*)(const QuadPart&, int64_t);

template <class Dot, int kVectors>
ChannelsFunction function_for(const ByteDepthwise& problem) {
  const WindowAxis& axis = problem.horizontal;
  const int64_t groups = ceil_div(problem.vertical.kernel, 4);
  // Few x86 processors lack AVX2, so they are not worth the code.
  if constexpr (kLanes > 4 || HWY_ARCH_ARM_A64) {
    const int64_t sets = problem.filters->sets;
    const bool slides = axis.dilation == 1 && axis.stride <= 2 && axis.output > 1;
    if (slides && sets == 2 && groups == 1 && axis.kernel == 3) {
      return axis.stride == 1 ? convolve_channels<SlidingTaps<Dot, kVectors, 1, 3, 1, 2>, kVectors>
                              : convolve_channels<SlidingTaps<Dot, kVectors, 1, 3, 2, 2>, kVectors>;
    }
    if (slides && sets == 1) {
      if (groups == 1 && axis.kernel == 3) {
        return axis.stride == 1 ? convolve_channels<SlidingTaps<Dot, kVectors, 1, 3, 1>, kVectors>
                                : convolve_channels<SlidingTaps<Dot, kVectors, 1, 3, 2>, kVectors>;
      }
      if (groups == 2 && axis.kernel == 5 && axis.stride == 1)
        return convolve_channels<SlidingTaps<Dot, kVectors, 2, 5, 1>, kVectors>;
    }
  }
  return convolve_channels<AnyTaps<Dot, kVectors>, kVectors>;
}

/// For one vector of channels, and for two.
std::array<ChannelsFunction, 2> functions_for(const ByteDepthwise& problem) {
#if defined(TERCEL_HAS_NATIVE_DOT)
  if (NativeDot::is_usable())
    return {function_for<NativeDot, 1>(problem), function_for<NativeDot, 2>(problem)};
#endif
  return {function_for<ExactDot, 1>(problem), function_for<ExactDot, 2>(problem)};
}

/// It writes in order, as each last vector spills into what comes next.
HWY_NOINLINE void fill_quads(const QuadPart& part) {
  const ByteDepthwise& problem = part.problem;
  const WindowAxis& down = problem.vertical;
  const WindowAxis& across = problem.horizontal;
  const int32_t zero_point = problem.epilogue.integers.input.zero_point;
  alignas(64) std::array<uint8_t, kByteLanes> padding;
  hn::Store(hn::Set(kBytes, static_cast<uint8_t>(zero_point)), kBytes, padding.data());
  const int64_t line_bytes = across.input * problem.channels;
  const uint8_t* image = problem.x + part.first_line / down.output * down.input * line_bytes;
  const int64_t first_line = part.first_line % down.output;

  const int64_t start = across.position(part.first_pixel, 0);
  const int64_t end = across.position(part.first_pixel + part.pixels - 1, across.kernel - 1) + 1;
  const int64_t first = std::clamp<int64_t>(0, start, end);
  const int64_t last = std::clamp(across.input, first, end);
  const int64_t channels = part.channels;
  const int64_t run = channels == problem.channels ? last - first : 1;
  int32_t* quads = part.quads;
  const auto pad = [&](int64_t from, int64_t to) HWY_ATTR {
    for (int64_t i = (from - start) * channels; i < (to - start) * channels; i += kLanes)
      store_ints(splat_bytes(zero_point), quads + i);
  };
  for (int64_t line = first_line; line < first_line + part.lines; line += part.parts.shared_lines) {
    for (int64_t tap = 0; tap < down.kernel; tap += 4, quads += part.parts.group_quads) {
      FourLines lines;
      TERCEL_UNROLL for (int r = 0; r < 4; ++r) {
        const int64_t row =
            tap + r < down.kernel || part.parts.shared_lines > 1 ? down.position(line, tap + r) : -1;
        const bool is_inside = row >= 0 && row < down.input;
        lines.starts[r] = is_inside ? image + row * line_bytes + part.first_channel : padding.data();
        lines.advances[r] = is_inside ? -1 : 0;
      }
      pad(start, first);
      for (int64_t column = first; column < last; column += run)
        lines.interleave(column * problem.channels, run * channels, quads + (column - start) * channels);
      pad(last, end);
    }
  }
}

template <class Dot>
void sum_filters(const ByteFilters& filters) {
  for (int64_t channel = 0; channel < filters.stride; channel += kLanes) {
    DotSums<Dot> sums;
    for (int64_t at = channel; at < std::ssize(filters.quads); at += filters.stride)
      sums.add(load_ints(&filters.quads[at]));
    sums.store(&filters.errors[channel], &filters.totals[channel]);
  }
}

}  // namespace

void sum_byte_filters(const ByteFilters& filters) {
#if defined(TERCEL_HAS_NATIVE_DOT)
  if (NativeDot::is_usable()) return sum_filters<NativeDot>(filters);
#endif
  sum_filters<ExactDot>(filters);
}

int64_t scratch_bytes(const WindowAxis& vertical, const WindowAxis& horizontal, int64_t channels) {
  const ImageParts parts(vertical, horizontal, channels);
  return checked_mul(parts.group_quads, parts.blocks * parts.groups * 4);
}

void byte_depthwise_lines(const ByteDepthwise& problem, int64_t line_begin, int64_t line_end, void* scratch) {
  const int64_t height = problem.vertical.output;
  const int64_t width = problem.horizontal.output;
  const ImageParts parts(problem.vertical, problem.horizontal, problem.channels);
  const auto [convolve_one, convolve_two] = functions_for(problem);
  QuadPart part{problem, parts, static_cast<int32_t*>(scratch), line_begin};
  for (; part.first_line < line_end; part.first_line += part.lines) {
    part.lines = std::min(
        {parts.blocks * parts.shared_lines, line_end - part.first_line, height - part.first_line % height});
    for (part.first_pixel = 0; part.first_pixel < width; part.first_pixel += part.pixels) {
      part.pixels = std::min(parts.pixels, width - part.first_pixel);
      for (part.first_channel = 0; part.first_channel < problem.channels;
           part.first_channel += part.channels) {
        const int64_t left = problem.channels - part.first_channel;
        part.channels = left <= parts.most_channels ? left : ImageParts::kChannels;
        fill_quads(part);
        for (int64_t channel = 0; channel < part.channels; channel += 2 * kLanes)
          (channel + kLanes < part.channels ? convolve_two : convolve_one)(part, channel);
      }
    }
    const int64_t line_size = width * problem.channels;
    if (problem.epilogue.needs_pass())
      finish_pass(problem.epilogue, problem.y, part.first_line * line_size, part.lines * line_size);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(sum_byte_filters);
HWY_EXPORT(scratch_bytes);
HWY_EXPORT(byte_depthwise_lines);

void sum_byte_filters(const ByteFilters& filters) { HWY_DYNAMIC_DISPATCH(sum_byte_filters)(filters); }

std::int64_t byte_depthwise_scratch(const WindowAxis& vertical, const WindowAxis& horizontal,
                                    std::int64_t channels) {
  return HWY_DYNAMIC_DISPATCH(scratch_bytes)(vertical, horizontal, channels);
}

void depthwise(const ByteDepthwise& problem, std::int64_t line_begin, std::int64_t line_end, void* scratch) {
  HWY_DYNAMIC_DISPATCH(byte_depthwise_lines)(problem, line_begin, line_end, scratch);
}

}  // namespace tercel::kernels
#endif
