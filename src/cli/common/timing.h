#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "base/stopwatch.h"

namespace tercel {

/// Times are in seconds for one run.
struct Timing {
  std::int64_t runs = 0;
  /// Runs that are short next to reading the clock are timed in groups of this many.
  std::int64_t runs_per_sample = 1;
  double median = 0;
  double p90 = 0;
  double p99 = 0;
  /// The interquartile range.
  double spread = 0;
};

/// Warms `work` up, and then times it for about a second.
Timing time_repeatedly(FunctionRef<void()> work);

}  // namespace tercel
