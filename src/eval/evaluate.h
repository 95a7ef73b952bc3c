// Scores a model on a data set.
#pragma once

#include <functional>

#include "eval/metrics.h"
#include "tercel/session.h"

namespace tercel {

struct EvalOptions {
  /// Inferred if absent.
  std::optional<DataMode> mode;
  /// The model's classes, in order. If there are none, the data set's are sorted.
  std::vector<std::string> labels;
  /// The batches that are scored at once, while more are read. 0 means one for each core. Each calls the
  /// session, which is best made with one thread.
  int threads = 0;
  /// Called often, on the caller's thread, with the rows that are scored and the share that is read.
  std::function<void(std::int64_t rows, double share)> on_progress;
};

struct Evaluation {
  DataMode mode = DataMode::Categorical;
  Labels labels;
  ReadCounts counts;
  /// The rows for which the model gave NaN, or a class that does not exist. None of them is correct.
  std::int64_t unanswered = 0;
  /// The rows whose single score is outside 0 to 1, and so no probability.
  std::int64_t improbable = 0;
  /// One of these two is filled, according to the mode.
  Confusion confusion;
  RegressionErrors errors;
  WorstRows worst;
};

/// The result does not depend on the number of threads.
Evaluation evaluate(const Session& session, const DataSet& data, const EvalOptions& options);

}  // namespace tercel
