#include "eval/metrics.h"

#include <algorithm>
#include <cmath>

namespace tercel {

void WorstRows::offer(const MissedRow& miss) {
  constexpr std::size_t kKept = 10;
  if (rows_.size() == kKept && miss.badness <= rows_.back().badness) return;
  const auto is_worse = [](const MissedRow& a, const MissedRow& b) { return a.badness > b.badness; };
  rows_.insert(std::upper_bound(rows_.begin(), rows_.end(), miss, is_worse), miss);
  if (rows_.size() > kKept) rows_.pop_back();
}

void Confusion::add(std::int64_t actual, std::optional<std::int64_t> predicted) {
  ++actual_[actual];
  if (!predicted) return;
  ++predicted_[*predicted];
  ++cells_[{actual, *predicted}];
  if (actual == *predicted) ++correct_;
}

std::int64_t Confusion::count(std::int64_t actual, std::int64_t predicted) const {
  const auto found = cells_.find({actual, predicted});
  return found == cells_.end() ? 0 : found->second;
}

ClassFigures Confusion::figures(std::int64_t label) const {
  const auto hits = static_cast<double>(count(label, label));
  const auto share_of = [hits](std::int64_t total) {
    return total > 0 ? hits / static_cast<double>(total) : 0;
  };
  return {.samples = actual_[label],
          .precision = share_of(predicted_[label]),
          .recall = share_of(actual_[label]),
          .f1 = 2 * share_of(actual_[label] + predicted_[label])};
}

void RegressionErrors::add(std::span<const double> targets, std::span<const double> predictions) {
  targets_.resize(targets.size());
  ++rows_;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Target& target = targets_[i];
    const double deviation = targets[i] - target.mean;
    target.mean += deviation / rows_;
    target.squared_deviations += deviation * (targets[i] - target.mean);
    const double error = predictions[i] - targets[i];
    target.absolute_errors += std::abs(error);
    target.squared_errors += error * error;
  }
}

double RegressionErrors::mean_of(double Target::* sum) const {
  double total = 0;
  for (const Target& target : targets_) total += target.*sum;
  return total / (rows_ * static_cast<double>(targets_.size()));
}

double RegressionErrors::mae() const { return mean_of(&Target::absolute_errors); }
double RegressionErrors::rmse() const { return std::sqrt(mean_of(&Target::squared_errors)); }

double RegressionErrors::r2() const {
  if (rows_ < 2 || std::isnan(mae())) return NAN;
  double total = 0;
  for (const Target& target : targets_) {
    if (target.squared_deviations > 0) {
      total += 1 - target.squared_errors / target.squared_deviations;
    } else if (target.squared_errors == 0) {
      total += 1;
    }
  }
  return total / static_cast<double>(targets_.size());
}

}  // namespace tercel
