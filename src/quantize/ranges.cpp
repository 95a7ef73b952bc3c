#include "quantize/ranges.h"

#include <cmath>
#include <numeric>

namespace tercel {

RealRange RangeHistogram::range(Clipping clipping) const {
  if (clipping == Clipping::None || per_unit_ == 0) return whole_;
  if (clipping == Clipping::OneIn10000) return percentile_range(10'000);
  if (clipping == Clipping::OneIn1000) return percentile_range(1000);
  const RealRange least = least_squares_range();
  if (clipping == Clipping::LeastSquares) return least;
  return {-std::sqrt(least.low * whole_.low), std::sqrt(least.high * whole_.high)};
}

// One of `count` values will lie beyond the farthest so far. The tail is taken to be exponential, with the
// mean excess of the last few values. The margin makes the least sum of the errors of clipping and of
// rounding.
RealRange RangeHistogram::margins(int64_t thinning) const {
  constexpr double kSlopeOfRounding = 2.0 / 12 / 255 / 255;
  const int64_t all = std::accumulate(counts_.begin(), counts_.end(), int64_t{0});
  const int64_t few = std::clamp<int64_t>(all / 4, 1, 16);
  const auto margin = [&](auto bin, const auto& last, float end) {
    double excess = 0;
    for (int64_t seen = 0; bin != last && (seen += *bin) <= few; ++bin) excess += static_cast<double>(seen);
    const double tail = excess / static_cast<double>(few) / kBins;
    const double count = std::max(static_cast<double>(all) / static_cast<double>(thinning), 1.0);
    const double share = tail * std::log(std::max(2 * tail / count / kSlopeOfRounding, 1.0));
    return end == 0
               ? 1
               : 1 + std::min(static_cast<float>(share) * (whole_.high - whole_.low) / std::abs(end), 1.0F);
  };
  return {margin(counts_.begin(), counts_.end(), whole_.low),
          margin(counts_.rbegin(), counts_.rend(), whole_.high)};
}

RealRange RangeHistogram::percentile_range(int64_t one_in) const {
  const int64_t outside = std::accumulate(counts_.begin(), counts_.end(), int64_t{0}) / (2 * one_in);
  int first = 0;
  int last = kBins - 1;
  for (int64_t seen = 0; (seen += counts_[first]) <= outside && first < last;) ++first;
  for (int64_t seen = 0; (seen += counts_[last]) <= outside && first < last;) --last;
  RealRange range;
  range.include(static_cast<float>(whole_.low + first / per_unit_));
  range.include(static_cast<float>(whole_.low + (last + 1) / per_unit_));
  return range;
}

/// Shrinks each end in turn, by steps of 7%.
RealRange RangeHistogram::least_squares_range() const {
  RealRange best = whole_;
  double least = squared_error(best);
  for (float RealRange::* end : {&RealRange::high, &RealRange::low}) {
    RealRange tried = best;
    for (int step = 0; step < 48 && tried.*end != 0; ++step) {
      tried.*end *= 0.93F;
      if (const double error = squared_error(tried); error < least) {
        least = error;
        best = tried;
      }
    }
  }
  return best;
}

double RangeHistogram::squared_error(RealRange range) const {
  const double step = (double{range.high} - range.low) / 255;
  double sum = 0;
  for (int bin = 0; bin < kBins; ++bin) {
    const double value = centre_of(bin);
    const double cut = value - std::clamp<double>(value, range.low, range.high);
    // A ReLU's many zeros are exact.
    sum += static_cast<double>(counts_[bin]) * (cut * cut + std::min(step * step / 12, value * value));
  }
  return sum;
}

}  // namespace tercel
