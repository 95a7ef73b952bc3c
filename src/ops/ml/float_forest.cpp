#include "ops/ml/float_forest.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tercel {
namespace {

/// The float `t` for which `x <= t` says the same of any float as `x <= bound`, or as `x < bound`.
float greatest_float_within(double bound, bool is_strict) {
  using Limits = std::numeric_limits<float>;
  const float near = std::isinf(bound)
                         ? static_cast<float>(bound)
                         : static_cast<float>(std::clamp<double>(bound, Limits::lowest(), Limits::max()));
  if (near < bound || (near == bound && !is_strict)) return near;
  return near == -Limits::infinity() ? Limits::quiet_NaN() : std::nextafter(near, -Limits::infinity());
}

}  // namespace

std::optional<FloatForest> FloatForest::of(const Forest& forest) {
  const Forest::Parts& parts = forest.parts();
  const auto compares = [](const Forest::Branch& branch) {
    return branch.test < Forest::Test::Equal && !std::isnan(branch.threshold);
  };
  constexpr std::int64_t kMost = std::int64_t{1} << 30;
  const bool suits =
      forest.aggregate() <= Forest::Aggregate::Sum && !parts.branches.empty() &&
      std::max(std::ssize(parts.branches) + parts.leaf_count, forest.feature_count()) < kMost &&
      std::ranges::all_of(parts.branches, compares);
  return suits ? std::optional(FloatForest(forest)) : std::nullopt;
}

FloatForest::FloatForest(const Forest& forest)
    : forest_(&forest), first_leaf_(static_cast<std::uint32_t>(forest.parts().branches.size())) {
  using enum Forest::Test;
  forks_.reserve(first_leaf_ + forest.parts().leaf_count);
  for (const Forest::Branch& branch : forest.parts().branches) {
    const bool low_is_true = branch.test == LessOrEqual || branch.test == Less;
    const bool tie_is_low = branch.test == LessOrEqual || branch.test == Greater;
    const std::uint32_t low = position_of(low_is_true ? branch.if_true : branch.if_false);
    const std::uint32_t high = position_of(low_is_true ? branch.if_false : branch.if_true);
    const auto value = static_cast<std::uint32_t>(2 * branch.feature);
    forks_.push_back(branch.missing_is_true == low_is_true
                         ? Fork{greatest_float_within(-branch.threshold, tie_is_low), value + 1, {high, low}}
                         : Fork{greatest_float_within(branch.threshold, !tie_is_low), value, {low, high}});
  }
  for (std::int64_t leaf = 0; leaf < forest.parts().leaf_count; ++leaf)
    forks_.push_back({0, 0, {position_of(~leaf), position_of(~leaf)}});
}

std::uint32_t FloatForest::position_of(Forest::Link link) const {
  return static_cast<std::uint32_t>(link >= 0 ? link : first_leaf_ + ~link);
}

void FloatForest::score(const float* x, std::int64_t samples, std::int64_t features, std::span<double> scores,
                        float* room) const {
  const std::int64_t width = this->room();
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    for (std::int64_t i = 0; i < forest_->feature_count(); ++i) {
      room[sample * width + 2 * i] = x[sample * features + i];
      room[sample * width + 2 * i + 1] = -x[sample * features + i];
    }
  }
  std::ranges::fill(scores, 0);
  const std::int64_t targets = std::ssize(scores) / samples;
  const std::vector<Forest::Link>& roots = forest_->parts().roots;
  // Each step waits for three loads, so that many walks fit in its shadow. All samples take one tree in turn.
  constexpr int kWalks = 8;
  std::array<std::uint32_t, kWalks> at{};
  std::array<std::int64_t, kWalks> walker{};
  std::array<const float*, kWalks> values;
  values.fill(room);
  for (std::int64_t tree = 0, sample = 0; tree < std::ssize(roots);) {
    int walks = 0;
    for (; walks < kWalks && tree < std::ssize(roots); ++walks) {
      at[walks] = position_of(roots[tree]);
      walker[walks] = sample;
      values[walks] = room + sample * width;
      sample = sample + 1 < samples ? sample + 1 : 0;
      tree += sample == 0 ? 1 : 0;
    }
    std::fill(at.begin() + walks, at.end(), first_leaf_);
    for (std::uint32_t lowest = 0; lowest < first_leaf_;) {
      lowest = first_leaf_;
#pragma GCC unroll 8
      for (int i = 0; i < kWalks; ++i) {
        const Fork& fork = forks_[at[i]];
        at[i] = fork.children[values[i][fork.value] <= fork.threshold ? 0 : 1];
        lowest = std::min(lowest, at[i]);
      }
    }
    for (int i = 0; i < walks; ++i) {
      for (const Forest::Vote& vote : forest_->votes_of_leaf(at[i] - first_leaf_))
        scores[walker[i] * targets + vote.target] += vote.weight;
    }
  }
  if (forest_->aggregate() != Forest::Aggregate::Average || roots.empty()) return;
  for (double& score : scores) score /= static_cast<double>(roots.size());
}

}  // namespace tercel
