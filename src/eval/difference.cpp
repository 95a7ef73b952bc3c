#include "eval/difference.h"

#include <algorithm>
#include <cmath>

namespace tercel {

void Difference::add(double a, double b) {
  ++count_;
  if (!std::isfinite(a) || !std::isfinite(b)) {
    if (a != b && !(std::isnan(a) && std::isnan(b))) largest_ = absolute_ = squared_ = HUGE_VAL;
    return;
  }
  const double distance = std::abs(a - b);
  largest_ = std::max(largest_, distance);
  absolute_ += distance;
  squared_ += distance * distance;
  a_ += a;
  b_ += b;
  aa_ += a * a;
  ab_ += a * b;
  bb_ += b * b;
}

double Difference::relative() const {
  return squared_ == 0 ? 0 : std::sqrt(squared_ / (aa_ > 0 ? aa_ : bb_));
}

double Difference::cosine() const {
  if (squared_ == 0) return 1;
  return aa_ > 0 && bb_ > 0 && std::isfinite(squared_) ? ab_ / std::sqrt(aa_ * bb_) : 0;
}

double Difference::correlation() const {
  const auto count = static_cast<double>(count_);
  const double a_spread = aa_ - a_ * a_ / count;
  const double b_spread = bb_ - b_ * b_ / count;
  const bool varies = a_spread > 1e-9 * aa_ && b_spread > 1e-9 * bb_ && std::isfinite(squared_);
  return varies && squared_ > 0 ? (ab_ - a_ * b_ / count) / std::sqrt(a_spread * b_spread) : cosine();
}

std::int64_t best_class(std::span<const double> scores, double threshold) {
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return -1;
  if (scores.size() == 1) return scores[0] >= threshold ? 1 : 0;
  return std::ranges::max_element(scores) - scores.begin();
}

}  // namespace tercel
