#include "eval/score_evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tercel {

void ScoreEvidence::add(double score, std::int64_t label) {
  constexpr double kStepsPerUnit = 32;
  constexpr double kLargestLogOdds = 40;
  const double log_odds =
      std::clamp(std::log(score) - std::log(1 - score), -kLargestLogOdds, kLargestLogOdds);
  ++steps_[static_cast<int>(std::floor(log_odds * kStepsPerUnit))].at(label);
}

std::optional<std::string> ScoreEvidence::objection() const {
  if (steps_.empty() || steps_.begin()->first >= 0 || steps_.rbegin()->first < 0)
    return "all its values are on one side of 0.5";
  std::array<std::int64_t, 2> totals{};
  for (const auto& [step, rows] : steps_) totals = {totals[0] + rows[0], totals[1] + rows[1]};
  const std::int64_t all = totals[0] + totals[1];

  // The threshold rises from below all scores, where the rows of the second class are the right ones.
  std::int64_t right = totals[1];
  std::int64_t at_half = 0;
  std::int64_t best = std::max(totals[0], totals[1]);
  for (const auto& [step, rows] : steps_) {
    right += rows[0] - rows[1];
    const std::int64_t either_way = std::max(right, all - right);
    best = std::max(best, either_way);
    if (step < 0) at_half = either_way;
  }
  // No threshold beats 0.5 for a true probability, but for the luck of the sample. A rare class allows less.
  const double luck =
      std::min(std::sqrt(static_cast<double>(all)), static_cast<double>(std::min(totals[0], totals[1])) / 10);
  if (static_cast<double>(best - at_half) <= luck) return std::nullopt;
  return fmt::format("a cut at 0.5 tells {} of {} rows apart, where another cut tells {}", at_half, all,
                     best);
}

}  // namespace tercel
