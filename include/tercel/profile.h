#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tercel/session.h"

namespace tercel {

struct TensorLayout {
  /// `Undefined` for a value that is not a tensor.
  DataType type = DataType::Undefined;
  Shape shape;
};

/// One step of a run, which may stand for several nodes of the model.
struct StepProfile {
  std::string name;
  std::string type;
  /// The model's nodes that were fused into it.
  std::vector<std::string> nodes;
  /// "plain" for the reference implementation.
  std::string kernel;
  std::vector<TensorLayout> inputs;
  std::vector<TensorLayout> outputs;
  /// Why its shapes are not fixed. Empty for a static step.
  std::string dynamic_cause;

  /// Over the timed runs. The spread is from the 10th to the 90th percentile.
  double median_us = 0;
  double p10_us = 0;
  double p90_us = 0;

  /// Twice the multiply-adds. Absent for a step that runs subgraphs.
  std::optional<std::int64_t> flops;
  /// What it reads and writes, weights included.
  std::int64_t bytes = 0;
  /// The least time that the machine's peaks allow for its FLOPs and bytes, over its median.
  std::optional<double> share_of_peak;
  /// The intermediate tensors that are in memory while it runs.
  std::int64_t live_bytes = 0;
};

struct RunProfile {
  std::vector<StepProfile> steps;
  int threads = 1;
  /// The timed runs, and the median of their whole times.
  std::int64_t runs = 0;
  double median_us = 0;
  /// Measured on this machine, with as many threads.
  double peak_gflops = 0;
  double peak_gbytes_per_second = 0;
};

struct ProfileOptions {
  /// The timed runs, which follow a warm-up. 0 means as many as take about a second.
  std::int64_t runs = 0;
};

/// Runs the session on `inputs` and times each step. Other runs of the session, even at the same time, are
/// not timed.
TERCEL_API RunProfile profile(const Session& session, const std::vector<Tensor>& inputs,
                              const ProfileOptions& options = {});

}  // namespace tercel
