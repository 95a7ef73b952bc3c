#include "kernels/int8/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/int8/winograd.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/int8/panel-inl.h"
#include "kernels/winograd_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

// Arm's dot products of bytes are four times as wide as its products of 16 bits, which undoes the gain.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
namespace {

// A quad of channels becomes two words: its first and third, and then its second and fourth.
using ShortTag = hn::ScalableTag<int16_t>;
using Shorts = hn::Vec<ShortTag>;
constexpr ShortTag kShorts;

template <class V>
using Six = std::array<V, kSide>;

template <int kBits, class V>
HWY_INLINE V times_power(V value) {
  return hn::ShiftLeft<kBits>(value);
}

HWY_INLINE Six<Shorts> weight_points(Shorts first, Shorts middle, Shorts last) {
  const Shorts even = hn::Add(first, last);
  const Shorts far_even = hn::Add(first, times_power<2>(last));
  const Shorts far_odd = hn::Add(middle, middle);
  return {first,
          hn::Add(even, middle),
          hn::Sub(even, middle),
          hn::Add(far_even, far_odd),
          hn::Sub(far_even, far_odd),
          last};
}

HWY_INLINE Six<Shorts> input_points(const Six<Shorts>& d) {
  const Shorts even = hn::Sub(d[4], times_power<2>(d[2]));
  const Shorts odd = hn::Sub(d[3], times_power<2>(d[1]));
  const Shorts far_even = hn::Sub(d[4], d[2]);
  const Shorts half_odd = hn::Sub(d[3], d[1]);
  const Shorts far_odd = hn::Add(half_odd, half_odd);
  return {hn::Add(times_power<2>(hn::Sub(d[0], d[2])), far_even),
          hn::Add(even, odd),
          hn::Sub(even, odd),
          hn::Add(far_even, far_odd),
          hn::Sub(far_even, far_odd),
          hn::Sub(hn::Sub(d[5], d[3]), times_power<2>(half_odd))};
}

/// 24 times four outputs.
HWY_INLINE std::array<Ints, kWinogradPatch> output_pixels(const Six<Ints>& m) {
  const Ints even = times_power<2>(hn::Add(m[1], m[2]));
  const Ints odd = times_power<2>(hn::Sub(m[1], m[2]));
  const Ints far_even = hn::Add(m[3], m[4]);
  const Ints far_odd = hn::Sub(m[3], m[4]);
  return {hn::Add(hn::Mul(m[0], splat_int(6)), hn::Sub(far_even, even)),
          hn::Sub(hn::Add(far_odd, far_odd), odd), hn::Sub(times_power<2>(far_even), even),
          hn::Add(hn::Mul(m[5], splat_int(24)), hn::Sub(times_power<3>(far_odd), odd))};
}

HWY_INLINE Six<Ints> load_sums(const void* from, int64_t stride) {
  Six<Ints> sums;
  TERCEL_UNROLL for (int i = 0; i < kSide; ++i) sums[i] =
      load_ints(static_cast<const int32_t*>(from) + i * stride);
  return sums;
}

HWY_INLINE void store_points(const Six<Shorts>& points, float* to, int64_t stride) {
  TERCEL_UNROLL for (int i = 0; i < kSide; ++i) store(hn::BitCast(kFloats, points[i]), to + i * stride);
}

struct ByteTransforms {
  static constexpr int64_t kWordChannels = 2;
  static constexpr int64_t kChannels = kBlockWords * kWordChannels;

  static HWY_NOINLINE void transform_patch(const Winograd& problem, const PatchCursor& at, int64_t channel,
                                           float* points) {
    constexpr hn::Rebind<uint8_t, ShortTag> kNarrow;
    alignas(16) static constexpr std::array<uint8_t, 16> kPairs{0, 2,  1, 3,  4,  6,  5,  7,
                                                                8, 10, 9, 11, 12, 14, 13, 15};
    const auto order = hn::LoadDup128(kNarrow, kPairs.data());
    const int32_t zero_point = problem.epilogue.integers.input.zero_point;
    alignas(64) std::array<uint8_t, kChannels> padding;
    padding.fill(static_cast<uint8_t>(zero_point));
    const int64_t count = std::min(kChannels, problem.channels - channel);
    const PatchPixels pixels(problem, at, static_cast<const uint8_t*>(problem.x) + channel, padding.data());
    for (int64_t i = 0; i < count; i += 2 * kLanes) {
      Six<Six<Shorts>> lines;
      TERCEL_UNROLL for (int r = 0; r < kSide; ++r) {
        const std::array<const uint8_t*, kSide> line = pixels.line(r);
        Six<Shorts> centred;
        TERCEL_UNROLL for (int c = 0; c < kSide; ++c) {
          const auto bytes = hn::TableLookupBytes(load_bytes_up_to(kNarrow, line[c] + i, count - i), order);
          centred[c] =
              hn::Sub(hn::PromoteTo(kShorts, bytes), hn::Set(kShorts, static_cast<int16_t>(zero_point)));
        }
        lines[r] = input_points(centred);
      }
      TERCEL_UNROLL for (int c = 0; c < kSide; ++c) {
        store_points(
            input_points({lines[0][c], lines[1][c], lines[2][c], lines[3][c], lines[4][c], lines[5][c]}),
            points + c * kBlockWords + i / 2, kSide * kBlockWords);
      }
    }
  }

  static void transform_block(const Winograd& problem, int64_t filter, int64_t channel, float* points) {
    const BlockTaps taps(problem, filter, channel);
    const int64_t words = std::min(kChannels, problem.channels - channel) / kWordChannels;
    for (int64_t word = 0; word < words; ++word) {
      const int lift = word % 2 == 0 ? 8 : 0;
      for (int64_t lane = 0; lane < kPanelWidth; lane += kLanes) {
        const char* quads = taps.first + word / 2 * kStepBytes + 4 * lane;
        const auto tap = [&](int i) HWY_ATTR {
          return hn::ShiftRight<8>(
              hn::ShiftLeftSame(hn::BitCast(kShorts, load_ints(quads + i * taps.tap_bytes)), lift));
        };
        std::array<Six<Shorts>, 3> columns;
        TERCEL_UNROLL for (int c = 0; c < 3; ++c) columns[c] = weight_points(tap(c), tap(c + 3), tap(c + 6));
        TERCEL_UNROLL for (int r = 0; r < kSide; ++r) {
          store_points(weight_points(columns[0][r], columns[1][r], columns[2][r]),
                       points + r * kSide * kPointWeights + word * kPanelWidth + lane, kPointWeights);
        }
      }
    }
  }

  static HWY_NOINLINE Vec finish_patch(const Winograd& problem, const PatchCursor& at, int64_t filter,
                                       const float* sums) {
    if (problem.filters - filter > kLanes) {
      finish_vectors<kTileVectors>(problem, at, filter, sums);
    } else {
      finish_vectors<1>(problem, at, filter, sums);
    }
    return splat(0);
  }

 private:
  template <int kVectors>
  static HWY_INLINE void finish_vectors(const Winograd& problem, const PatchCursor& at, int64_t filter,
                                        const float* sums) {
    constexpr int64_t kLine = kSide * kPanelWidth;
    constexpr int32_t kInverseOfNine = 0x38E38E39;
    alignas(64) std::array<int32_t, kWinogradPatch * kLine> lines;
    for (int64_t column = 0; column < kLine; column += kPanelWidth) {
      TERCEL_UNROLL for (int64_t i = 0; i < kVectors * kLanes; i += kLanes) {
        const auto pixels = output_pixels(load_sums(sums + column + i, kLine));
        TERCEL_UNROLL for (int r = 0; r < kWinogradPatch; ++r)
            store_ints(pixels[r], &lines[r * kLine + column + i]);
      }
    }
    const TileOutput output(problem.epilogue, problem.y, problem.filters, filter, problem.filters);
    const int32_t* bias = problem.epilogue.integers.constants->bias + filter;
    const int64_t width = std::min(kWinogradPatch, at.width - at.column);
    for (int64_t row = 0; row < std::min(kWinogradPatch, at.height - at.row); ++row) {
      Ints tile[kWinogradPatch][kVectors];
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto pixels = output_pixels(load_sums(&lines[row * kLine + v * kLanes], kPanelWidth));
        TERCEL_UNROLL for (int c = 0; c < kWinogradPatch; ++c) tile[c][v] = hn::Add(
            hn::ShiftRight<6>(hn::Mul(pixels[c], splat_int(kInverseOfNine))), load_ints(bias + v * kLanes));
      }
      output.store(tile, (at.image * at.height + at.row + row) * at.width + at.column, width);
    }
  }
};

template <class Dot>
struct ByteKind : ByteTransforms {
  static HWY_INLINE Vec add_product(Vec sums, Vec inputs, Vec weights) {
    return hn::BitCast(kFloats, Dot::add_shorts(hn::BitCast(kInts, sums), hn::BitCast(kInts, inputs),
                                                hn::BitCast(kInts, weights)));
  }
};

/// Whatever the zero point, no sum is larger than 255 times the filter's positive weights, or its negative
/// ones.
bool has_small_sums(const Winograd& problem) {
  const int64_t bytes = 9 * problem.channels * kPanelWidth;
  for (int64_t filter = 0; filter < problem.filters; filter += kLanes) {
    const char* quads = BlockTaps(problem, filter, 0).first + filter % kPanelWidth * 4;
    Ints total = splat_int(0);
    Ints positive = splat_int(0);
    for (int64_t at = 0; at < bytes; at += kStepBytes) {
      const Ints weights = load_ints(quads + at);
      total = PairDot::add(total, splat_bytes(1), weights);
      positive = PairDot::add(positive, splat_bytes(1), positive_bytes(weights));
    }
    if (!hn::AllTrue(kInts, hn::Lt(hn::Max(positive, hn::Sub(positive, total)), splat_int((1 << 25) / 255))))
      return false;
  }
  return true;
}

// `vpdpbusd` takes twice the channels of `vpdpwssd`. Without them, a quad takes three or four instructions,
// and a pair two.
constexpr WinogradKernel kNativeKernel = WinogradLoops<ByteKind<NativeDot>>::kernel(0.5);
constexpr WinogradKernel kBaseKernel = WinogradLoops<ByteKind<ExactDot>>::kernel(0.9);

}  // namespace

const WinogradKernel* byte_winograd_kernel(const Winograd& problem) {
  if (problem.channels % 4 != 0 || !has_small_sums(problem)) return nullptr;
  return NativeDot::is_usable() ? &kNativeKernel : &kBaseKernel;
}
#else
const WinogradKernel* byte_winograd_kernel(const Winograd& /*problem*/) { return nullptr; }
#endif

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(byte_winograd_kernel);

const WinogradKernel* exact_winograd_kernel(const Winograd& problem) {
  return HWY_DYNAMIC_DISPATCH(byte_winograd_kernel)(problem);
}

}  // namespace tercel::kernels
#endif
