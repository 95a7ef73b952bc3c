#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "profile/measure/describe_steps.h"
#include "profile/measure/machine_peaks.h"
#include "profile/measure/profile_named.h"
#include "profile/measure/step_timer.h"
#include "runtime/executable.h"

namespace tercel {
namespace {

/// To the nanosecond.
double percentile_us(const std::vector<double>& sorted_seconds, size_t percent) {
  return std::round(percentile_of(sorted_seconds, percent) * 1e9) / 1e3;
}

void time_runs(const BoundRun& bound, int64_t runs, StepTimer& timer) {
  constexpr double kSeconds = 1;
  constexpr int64_t kFewestRuns = 5;
  const Stopwatch total;
  while (runs > 0 ? timer.runs() < runs : timer.runs() < kFewestRuns || total.seconds() < kSeconds)
    timer.run(bound);
}

/// A step's tensors were used just before it. Its weights were last read a whole run ago, and all the other
/// weights since, so they are in a cache only if all fit.
double least_seconds(const MachinePeaks& peaks, double arithmetic, const StepBytes& bytes,
                     int64_t all_weights) {
  const double reading = peaks.reading_seconds(bytes.touched - bytes.weights, bytes.touched) +
                         peaks.reading_seconds(bytes.weights, std::max(all_weights, bytes.touched));
  return std::max(arithmetic, reading);
}

std::vector<StepProfile> timed_steps(std::vector<DescribedStep> described, const StepTimer& timer,
                                     const MachinePeaks& peaks) {
  int64_t all_weights = 0;
  for (const DescribedStep& step : described) all_weights += step.bytes.weights;
  std::vector<StepProfile> steps;
  steps.reserve(described.size());
  for (auto& [step, bytes, position, multiplies_bytes] : described) {
    const std::vector<double> times = timer.step_times(steps.size());
    step.median_us = percentile_us(times, 50);
    step.p10_us = percentile_us(times, 10);
    step.p90_us = percentile_us(times, 90);
    if (step.flops && step.bytes > 0 && step.median_us > 0) {
      const double rate = multiplies_bytes ? peaks.byte_operations : peaks.flops;
      step.share_of_peak = least_seconds(peaks, static_cast<double>(*step.flops) / rate, bytes, all_weights) *
                           1e6 / step.median_us;
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace

RunProfile profile_named(const Session& session, const std::map<std::string, Value>& inputs,
                         const ProfileOptions& options) {
  constexpr double kWarmUpSeconds = 0.1;
  if (options.runs < 0) {
    fail(ErrorCode::InvalidArgument, "runs is {}, but must be positive, or 0 for about a second of them",
         options.runs);
  }
  const BoundRun bound = SessionAccess::bind(session, inputs);
  const Stopwatch warm_up;
  std::vector<DescribedStep> steps = describe_steps(bound);
  while (warm_up.seconds() < kWarmUpSeconds) bound.run();
  StepTimer timer(steps);
  time_runs(bound, options.runs, timer);

  const MachinePeaks peaks = machine_peaks(session.threads());
  RunProfile result{.steps = timed_steps(std::move(steps), timer, peaks), .threads = session.threads()};
  result.runs = timer.runs();
  result.median_us = percentile_us(timer.whole_times(), 50);
  result.peak_gflops = peaks.flops / 1e9;
  result.peak_gbytes_per_second = peaks.bytes.back() / 1e9;
  return result;
}

RunProfile profile(const Session& session, const std::vector<Tensor>& inputs, const ProfileOptions& options) {
  const std::vector<ValueSpec>& specs = session.inputs();
  if (inputs.size() != specs.size()) {
    fail(ErrorCode::InvalidArgument, "the model takes {}, but was given {}",
         counted(std::ssize(specs), "input"), inputs.size());
  }
  std::map<std::string, Value> named;
  for (size_t i = 0; i < inputs.size(); ++i) named[specs[i].name] = inputs[i];
  return profile_named(session, named, options);
}

}  // namespace tercel
