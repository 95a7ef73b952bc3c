#include "profile/measure/step_timer.h"

#include <algorithm>

#include "runtime/executable.h"

namespace tercel {
namespace {

constexpr size_t kMostStepTimes = size_t{1} << 20;

}  // namespace

StepTimer::StepTimer(std::span<const DescribedStep> steps)
    : width_(steps.size() + 1), most_records_(2 * std::clamp<size_t>(kMostStepTimes / width_ / 2, 16, 1024)) {
  for (size_t i = 0; i < steps.size(); ++i) {
    columns_.resize(steps[i].position, steps.size());
    columns_.push_back(i);
  }
}

void StepTimer::run(const BoundRun& bound) {
  latest_.assign(width_, 0);
  const Stopwatch whole;
  bound.run(this);
  latest_.back() = static_cast<float>(whole.seconds());
  if (runs_++ % runs_per_record_ == 0) keep_latest();
}

void StepTimer::keep_latest() {
  if (records_.size() == most_records_) {
    for (size_t i = 1; i < most_records_ / 2; ++i) records_[i] = std::move(records_[2 * i]);
    records_.resize(most_records_ / 2);
    runs_per_record_ *= 2;
  }
  records_.push_back(latest_);
}

std::vector<double> StepTimer::step_times(size_t step) const {
  std::vector<double> times;
  times.reserve(records_.size());
  for (const std::vector<float>& record : records_) times.push_back(record.at(step));
  std::sort(times.begin(), times.end());
  return times;
}

}  // namespace tercel
