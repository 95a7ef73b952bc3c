#pragma once

#include <array>
#include <optional>

#include "ops/ml/forest.h"

namespace tercel {

/// A `Forest` for float32 samples, walked without branches and several walks at a time. It gives the same
/// scores.
class FloatForest {
 public:
  /// Nothing unless all tests compare sizes and the votes are added. `forest` must outlive the result.
  static std::optional<FloatForest> of(const Forest& forest);

  /// The floats that `score` needs for each sample.
  std::int64_t room() const { return 2 * forest_->feature_count(); }
  /// `scores` is [samples, targets].
  void score(const float* x, std::int64_t samples, std::int64_t features, std::span<double> scores,
             float* room) const;

 private:
  /// It leads to its first child if the value is at most the threshold, and so NaN takes the second. Where
  /// NaN must go with the low values, it tests the feature's negative. A leaf leads to itself.
  struct Fork {
    float threshold;
    /// Twice the feature, and one more for its negative.
    std::uint32_t value;
    std::array<std::uint32_t, 2> children;
  };

  explicit FloatForest(const Forest& forest);
  std::uint32_t position_of(Forest::Link link) const;

  const Forest* forest_;
  std::uint32_t first_leaf_;
  std::vector<Fork> forks_;
};

}  // namespace tercel
