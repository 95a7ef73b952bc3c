// From the values that a tensor took to the range that its bytes are to cover.
#pragma once

#include <algorithm>
#include <cstdint>

#include "quantize/recipe.h"

namespace tercel {

/// It always includes 0, which padding needs.
struct RealRange {
  float low = 0;
  float high = 0;

  void include(float value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

class RangeHistogram {
 public:
  explicit RangeHistogram(RealRange whole)
      : whole_(whole), per_unit_(whole.high > whole.low ? kBins / (double{whole.high} - whole.low) : 0) {}

  /// `value` must be finite.
  void add(float value) {
    ++counts_[static_cast<size_t>(std::clamp((value - whole_.low) * per_unit_, 0.0, kBins - 1.0))];
  }

  RealRange range(Clipping clipping) const;
  /// The factors by which to move each end outwards, for the sake of rows that calibration did not see. They
  /// are as if there had been only one in `thinning` of the values.
  RealRange margins(int64_t thinning) const;

 private:
  static constexpr int kBins = 2048;

  double centre_of(int bin) const { return whole_.low + (bin + 0.5) / per_unit_; }
  RealRange percentile_range(int64_t one_in) const;
  RealRange least_squares_range() const;
  double squared_error(RealRange range) const;

  RealRange whole_;
  double per_unit_;
  std::vector<int64_t> counts_ = std::vector<int64_t>(kBins);
};

}  // namespace tercel
