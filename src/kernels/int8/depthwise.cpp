#include "kernels/int8/depthwise.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/cache_size.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/depthwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/finish-inl.h"

#ifndef TERCEL_KERNELS_INT8_DEPTHWISE_PARTS
#define TERCEL_KERNELS_INT8_DEPTHWISE_PARTS
namespace tercel::kernels {
namespace {

/// A line goes through the level 1 cache in parts of some pixels and some channels.
struct LineParts {
  static constexpr std::int64_t kChannels = 128;
  static constexpr std::int64_t kQuads = 5 * 1024;

  LineParts(const WindowAxis& vertical, const WindowAxis& horizontal, std::int64_t channels)
      : groups(ceil_div(vertical.kernel, 4)), most_channels(std::min(channels, 2 * kChannels - 1)) {
    // Neighbouring parts both interleave the columns that they share, which must not be most of them.
    const std::int64_t reach = (horizontal.kernel - 1) * horizontal.dilation + 1;
    const std::int64_t usual = channels < 2 * kChannels ? channels : kChannels;
    const std::int64_t columns = std::max(kQuads / groups / usual, 3 * reach);
    pixels = std::min(round_up(ceil_div(columns - reach, horizontal.stride), 4), horizontal.output);
    group_quads = checked_mul(checked_add(checked_mul(pixels - 1, horizontal.stride), reach), most_channels);
    // A last vector may reach past the channels, as it is written and as it is read.
    group_quads = round_up(checked_add(group_quads, kCacheLineBytes), kCacheLineFloats);
  }

  std::int64_t groups;
  std::int64_t most_channels;
  std::int64_t pixels;
  std::int64_t group_quads;
};

}  // namespace
}  // namespace tercel::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// Four lines of the input. One that lies in the padding is a vector of zero points, and does not advance.
struct FourLines {
  HWY_INLINE void interleave(int64_t from, int64_t count, int32_t* quads) const {
    const auto write = [&](int64_t i, int64_t available) HWY_ATTR {
      const auto line = [&](int r) HWY_ATTR {
        return load_bytes_up_to(kBytes, starts[r] + ((from + i) & advances[r]), available);
      };
      hn::StoreInterleaved4(line(0), line(1), line(2), line(3), kBytes,
                            reinterpret_cast<uint8_t*>(quads + i));
    };
    int64_t i = 0;
    for (; i + kByteLanes <= count; i += kByteLanes) write(i, kByteLanes);
    if (i < count) write(i, count - i);
  }

  std::array<const uint8_t*, 4> starts;
  std::array<int64_t, 4> advances;
};

/// Some pixels and channels of one line of the output, whose inputs are quads.
struct QuadPart {
  const ByteDepthwise& problem;
  /// [group, column, channel]
  const int32_t* quads;
  int64_t groups;
  int64_t group_quads;
  int64_t first_channel;
  int64_t channels;
  /// Counted through the whole output.
  int64_t first_pixel;
  int64_t pixels;
  /// How far the line's window lies below the top of the quads, in bits.
  int shift;
};

/// Computes `tiles` tiles from the part's `pixel` and `channel` on.
template <class Dot, int kPixels, int kVectors>
HWY_INLINE void convolve_tiles(const QuadPart& part, const TileOutput& output, const Ints (&starts)[kVectors],
                               int64_t channel, int64_t pixel, int64_t tiles) {
  const ByteFilters& filters = *part.problem.filters;
  const WindowAxis& axis = part.problem.horizontal;
  const int64_t pixel_step = axis.stride * part.channels;
  const int64_t tap_step = axis.dilation * part.channels;
  const int64_t columns = axis.kernel;
  const int64_t filter_step = filters.stride;
  const int64_t rows_of_taps = filters.sets * part.groups;
  const int32_t* const first_weights = filters.quads.data() + part.first_channel + channel;
  const bool stores_from_registers = output.takes_registers();
  for (; tiles > 0; --tiles, pixel += kPixels) {
    Ints sums[kPixels][kVectors];
    TERCEL_UNROLL for (int i = 0; i < kPixels * kVectors; ++i) sums[i / kVectors][i % kVectors] =
        starts[i % kVectors];
    const int32_t* w = first_weights;
    for (int64_t row = 0, group = 0; row < rows_of_taps;
         ++row, group = group + 1 == part.groups ? 0 : group + 1) {
      const int32_t* x = part.quads + group * part.group_quads + pixel * pixel_step + channel;
      for (int64_t k = 0; k < columns; ++k, x += tap_step, w += filter_step) {
        TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
          const auto weights = Dot::weights(hn::ShiftLeftSame(load_ints(w + v * kLanes), part.shift));
          TERCEL_UNROLL for (int p = 0; p < kPixels; ++p) sums[p][v] =
              Dot::add(sums[p][v], Dot::inputs(load_ints(x + p * pixel_step + v * kLanes)), weights);
        }
      }
    }
    if (HWY_LIKELY(stores_from_registers)) {
      output.store_bytes(sums, part.first_pixel + pixel);
    } else {
      alignas(64) std::array<int32_t, kPixels * kVectors * kLanes> spilled;
      spill(sums, spilled.data());
      output.store_any(spilled.data(), part.first_pixel + pixel, kPixels, kVectors);
    }
  }
}

template <class Dot, int kVectors>
HWY_INLINE void convolve_channels(const QuadPart& part, int64_t channel) {
  const ByteDepthwise& problem = part.problem;
  const int64_t first = part.first_channel + channel;
  const TileOutput output(problem.epilogue, problem.y, problem.channels, first, problem.channels);
  Ints starts[kVectors];
  TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
    const int64_t at = first + v * kLanes;
    starts[v] = first_sums(problem.epilogue.integers, at, load_ints(&problem.filters->errors[at]),
                           load_ints(&problem.filters->totals[at]));
  }
  const int64_t rest = part.pixels % 4;
  convolve_tiles<Dot, 4>(part, output, starts, channel, 0, part.pixels / 4);
  if (rest == 3) convolve_tiles<Dot, 3>(part, output, starts, channel, part.pixels - rest, 1);
  if (rest == 2) convolve_tiles<Dot, 2>(part, output, starts, channel, part.pixels - rest, 1);
  if (rest == 1) convolve_tiles<Dot, 1>(part, output, starts, channel, part.pixels - rest, 1);
}

template <class Dot>
void convolve_part(const QuadPart& part) {
  int64_t channel = 0;
  for (; channel + kLanes < part.channels; channel += 2 * kLanes) convolve_channels<Dot, 2>(part, channel);
  if (channel < part.channels) convolve_channels<Dot, 1>(part, channel);
}

template <class Dot>
void sum_filters(ByteFilters& filters) {
  for (int64_t channel = 0; channel < filters.stride; channel += kLanes) {
    DotSums<Dot> sums;
    for (int64_t at = channel; at < std::ssize(filters.quads); at += filters.stride)
      sums.add(load_ints(&filters.quads[at]));
    sums.store(&filters.errors[channel], &filters.totals[channel]);
  }
}

/// Computes lines of one image that the same quads serve.
class LinePass {
 public:
  LinePass(const ByteDepthwise& problem, void* scratch)
      : problem_(problem),
        parts_(problem.vertical, problem.horizontal, problem.channels),
        quads_(static_cast<int32_t*>(scratch)) {
    padding_.fill(static_cast<uint8_t>(problem.epilogue.integers.input.zero_point));
#if defined(TERCEL_HAS_NATIVE_DOT)
    if (NativeDot::is_usable()) convolve_ = convolve_part<NativeDot>;
#endif
  }

  void run(int64_t line, int64_t lines) const {
    const WindowAxis& axis = problem_.horizontal;
    for (int64_t pixel = 0; pixel < axis.output; pixel += parts_.pixels) {
      for (int64_t channel = 0; channel < problem_.channels;) {
        const int64_t left = problem_.channels - channel;
        QuadPart part{problem_,
                      quads_,
                      parts_.groups,
                      parts_.group_quads,
                      channel,
                      left <= parts_.most_channels ? left : LineParts::kChannels,
                      line * axis.output + pixel,
                      std::min(parts_.pixels, axis.output - pixel),
                      0};
        for (int64_t group = 0; group < parts_.groups; ++group) fill_group(part, line, pixel, group);
        for (int64_t i = 0; i < lines; ++i, part.first_pixel += axis.output) {
          part.shift = static_cast<int>(8 * i * problem_.vertical.stride);
          convolve_(part);
        }
        channel += part.channels;
      }
    }
  }

 private:
  HWY_INLINE FourLines lines_of(int64_t line, int64_t group) const {
    const WindowAxis& axis = problem_.vertical;
    FourLines lines;
    for (int r = 0; r < 4; ++r) {
      const int64_t tap = 4 * group + r;
      const int64_t row =
          tap < axis.kernel || axis.dilation == 1 ? axis.position(line % axis.output, tap) : -1;
      const bool is_inside = row >= 0 && row < axis.input;
      lines.starts[r] = is_inside ? problem_.x + (line / axis.output * axis.input + row) *
                                                     problem_.horizontal.input * problem_.channels
                                  : padding_.data();
      lines.advances[r] = is_inside ? -1 : 0;
    }
    return lines;
  }

  /// It writes in order, as each last vector spills into what comes next.
  HWY_INLINE void fill_group(const QuadPart& part, int64_t line, int64_t pixel, int64_t group) const {
    const WindowAxis& axis = problem_.horizontal;
    const int64_t start = axis.position(pixel, 0);
    const int64_t end = axis.position(pixel + part.pixels - 1, axis.kernel - 1) + 1;
    const int64_t first = std::clamp<int64_t>(0, start, end);
    const int64_t last = std::clamp(axis.input, first, end);
    const auto quads_at = [&](int64_t column) {
      return quads_ + group * part.group_quads + (column - start) * part.channels;
    };
    const auto pad = [&](int64_t from, int64_t to) HWY_ATTR {
      for (int32_t* quad = quads_at(from); quad < quads_at(to); quad += kLanes)
        store_ints(splat_bytes(padding_[0]), quad);
    };
    const FourLines lines = lines_of(line, group);
    const int64_t run = part.channels == problem_.channels ? last - first : 1;
    pad(start, first);
    for (int64_t column = first; column < last; column += run)
      lines.interleave(column * problem_.channels + part.first_channel, run * part.channels,
                       quads_at(column));
    pad(last, end);
  }

  const ByteDepthwise& problem_;
  LineParts parts_;
  int32_t* quads_;
  void (*convolve_)(const QuadPart&) = convolve_part<ExactDot>;
  alignas(64) std::array<uint8_t, kByteLanes> padding_;
};

}  // namespace

void sum_byte_filters(ByteFilters& filters) {
#if defined(TERCEL_HAS_NATIVE_DOT)
  if (NativeDot::is_usable()) return sum_filters<NativeDot>(filters);
#endif
  sum_filters<ExactDot>(filters);
}

void byte_depthwise_lines(const ByteDepthwise& problem, int64_t line_begin, int64_t line_end, void* scratch) {
  const WindowAxis& axis = problem.vertical;
  // A filter of fewer than four rows also meets the same quads further down.
  const int64_t most = axis.kernel < 4 && axis.dilation == 1 ? (4 - axis.kernel) / axis.stride + 1 : 1;
  const int64_t line_size = problem.horizontal.output * problem.channels;
  const LinePass pass(problem, scratch);
  for (int64_t line = line_begin; line < line_end;) {
    const int64_t lines = std::min({most, line_end - line, axis.output - line % axis.output});
    pass.run(line, lines);
    if (problem.epilogue.needs_pass())
      finish_pass(problem.epilogue, problem.y, line * line_size, lines * line_size);
    line += lines;
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(sum_byte_filters);
HWY_EXPORT(byte_depthwise_lines);

ByteFilters pack_byte_filters(std::span<const std::int16_t> weights, std::int64_t rows,
                              std::int64_t columns) {
  const std::int64_t channels = std::ssize(weights) / rows / columns;
  const auto [lowest, highest] = std::ranges::minmax(weights);
  ByteFilters filters{.sets = std::max({ceil_div(-lowest, 128), ceil_div(highest, 127), std::int64_t{1}}),
                      .stride = round_up(channels, kChannelSlack)};
  const std::int64_t set_quads = ceil_div(rows, 4) * columns * filters.stride;
  filters.quads.resize(filters.sets * set_quads);
  filters.errors = filters.totals = std::vector<std::int32_t>(filters.stride);
  const std::int16_t* next = weights.data();
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        std::int64_t at = (row / 4 * columns + column) * filters.stride + channel;
        for (int rest = *next++; rest != 0; at += set_quads) {
          const int part = std::clamp(rest, -128, 127);
          filters.quads[at] |= static_cast<std::int32_t>((part & 0xFFU) << (row % 4 * 8));
          rest -= part;
        }
      }
    }
  }
  HWY_DYNAMIC_DISPATCH(sum_byte_filters)(filters);
  return filters;
}

std::int64_t byte_depthwise_scratch(const WindowAxis& vertical, const WindowAxis& horizontal,
                                    std::int64_t channels) {
  const LineParts parts(vertical, horizontal, channels);
  return checked_mul(parts.group_quads, parts.groups * 4);
}

void depthwise(const ByteDepthwise& problem, std::int64_t line_begin, std::int64_t line_end, void* scratch) {
  HWY_DYNAMIC_DISPATCH(byte_depthwise_lines)(problem, line_begin, line_end, scratch);
}

}  // namespace tercel::kernels
#endif
