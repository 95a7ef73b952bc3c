#include "cli/common/timing.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tercel {
namespace {

constexpr double kWarmUpSeconds = 0.2;
constexpr double kTimedSeconds = 1;
constexpr std::size_t kFewestSamples = 10;
/// Reading the clock takes some 30 ns, which is 0.3% of this.
constexpr double kShortestSample = 10e-6;

/// Returns the time of the quickest run.
double warm_up(FunctionRef<void()> work) {
  double quickest = kWarmUpSeconds;
  for (const Stopwatch total; total.seconds() < kWarmUpSeconds;) {
    const Stopwatch one;
    work();
    quickest = std::min(quickest, one.seconds());
  }
  return quickest;
}

}  // namespace

Timing time_repeatedly(FunctionRef<void()> work) {
  constexpr double kFinestTime = 10e-9;
  const auto group =
      static_cast<std::int64_t>(std::ceil(kShortestSample / std::max(warm_up(work), kFinestTime)));
  std::vector<double> samples;
  for (const Stopwatch total; samples.size() < kFewestSamples || total.seconds() < kTimedSeconds;) {
    const Stopwatch sample;
    for (std::int64_t i = 0; i < group; ++i) work();
    samples.push_back(sample.seconds() / static_cast<double>(group));
  }
  std::sort(samples.begin(), samples.end());
  return {.runs = std::ssize(samples) * group,
          .runs_per_sample = group,
          .median = percentile_of(samples, 50),
          .p90 = percentile_of(samples, 90),
          .p99 = percentile_of(samples, 99),
          .spread = percentile_of(samples, 75) - percentile_of(samples, 25)};
}

}  // namespace tercel
