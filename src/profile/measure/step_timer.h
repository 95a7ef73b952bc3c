#pragma once

#include <vector>

#include "base/stopwatch.h"
#include "profile/measure/describe_steps.h"
#include "runtime/session_access.h"
#include "runtime/workspace.h"

namespace tercel {

/// Times runs and their steps. When its memory is full it drops every other run, and from then on keeps half
/// as many, so that those which it has are spread evenly over all.
class StepTimer final : private StepObserver {
 public:
  /// Data may send a run another way than the one described. A step that it skips then takes no time.
  explicit StepTimer(std::span<const DescribedStep> steps);

  void run(const BoundRun& bound);

  int64_t runs() const { return runs_; }
  /// In seconds, the shortest first.
  std::vector<double> step_times(size_t step) const;
  std::vector<double> whole_times() const { return step_times(width_ - 1); }

 private:
  void before_steps() override { watch_.lap(); }
  void after_step(const PlannedStep& planned, std::string_view /*kernel*/,
                  std::span<const Value> /*slots*/) override {
    const auto seconds = static_cast<float>(watch_.lap());
    const auto position = static_cast<size_t>(planned.step->position);
    if (position < columns_.size()) latest_[columns_[position]] = seconds;
  }
  void keep_latest();

  /// A run's record has the time of each step, and then that of the whole.
  size_t width_;
  size_t most_records_;
  /// By position. Steps that are not described go to the last column, which the whole then overwrites.
  std::vector<size_t> columns_;
  std::vector<float> latest_;
  std::vector<std::vector<float>> records_;
  int64_t runs_ = 0;
  int64_t runs_per_record_ = 1;
  Stopwatch watch_;
};

}  // namespace tercel
