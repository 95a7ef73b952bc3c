#include "kernels/shifted_sums.h"

#include "kernels/long_sum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shifted_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// Adds the products of the channels from `begin` to `end` to the bias if they are the first, or else to `y`.
template <int kFilters>
void sum_channels(const ShiftedSums& given, int64_t begin, int64_t end) {
  // Fewer filters leave registers for more positions.
  constexpr int kPositionVectors = kFilters == 1 && kLanes <= 8 ? 8 : kFilters == 2 || kTileRows > 6 ? 4 : 2;
  static_assert(ShiftedSums::kPositionGroup % (kPositionVectors * kLanes) == 0);
  const ShiftedSums p = given;  // A copy, because a vector store may alias anything.
  for (int64_t position = 0; position < p.positions; position += kPositionVectors * kLanes) {
    Vec sums[kFilters][kPositionVectors];
    TERCEL_UNROLL for (int i = 0; i < kFilters * kPositionVectors; ++i)
        sums[i / kPositionVectors][i % kPositionVectors] = splat(0);
    for (int64_t channel = begin; channel < end; ++channel) {
      const float* x = p.x + channel * p.channel_stride + position;
      const float* weights = p.weights + channel * p.channel_weights;
      for (const ShiftedSums::Tap& tap : p.taps) {
        Vec inputs[kPositionVectors];
        TERCEL_UNROLL for (int v = 0; v < kPositionVectors; ++v) inputs[v] = load(x + tap.shift + v * kLanes);
        const float* weight = weights + tap.weight;
        TERCEL_UNROLL for (int f = 0; f < kFilters; ++f) {
          const Vec factor = splat(weight[f * p.filter_weights]);
          TERCEL_UNROLL for (int v = 0; v < kPositionVectors; ++v) sums[f][v] =
              hn::MulAdd(inputs[v], factor, sums[f][v]);
        }
      }
    }
    TERCEL_UNROLL for (int f = 0; f < kFilters; ++f) {
      float* y = p.y + f * p.y_stride + position;
      TERCEL_UNROLL for (int v = 0; v < kPositionVectors; ++v) {
        store(hn::Add(sums[f][v], begin > 0 ? load(y + v * kLanes) : splat(p.bias ? p.bias[f] : 0)),
              y + v * kLanes);
      }
    }
  }
}

}  // namespace

void sum_shifted(const ShiftedSums& sums) {
  static constexpr std::array kByFilters{sum_channels<1>, sum_channels<2>, sum_channels<3>,
                                         sum_channels<4>, sum_channels<5>, sum_channels<6>};
  static_assert(kByFilters.size() == ShiftedSums::kMostFilters);
  const int64_t terms = sums.channels * std::ssize(sums.taps);
  const int64_t block = is_long_sum(terms)
                            ? std::max<int64_t>(terms_per_block(terms) / std::ssize(sums.taps), 1)
                            : sums.channels;
  for (int64_t begin = 0; begin < sums.channels; begin += block)
    kByFilters[sums.filters - 1](sums, begin, std::min(begin + block, sums.channels));
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(sum_shifted);

void sum_shifted(const ShiftedSums& sums) { HWY_DYNAMIC_DISPATCH(sum_shifted)(sums); }

}  // namespace tercel::kernels
#endif
