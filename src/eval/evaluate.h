// Scores a model on a data set.
#pragma once

#include <functional>

#include "eval/input_layout.h"
#include "eval/metrics.h"
#include "eval/output_meaning.h"
#include "tercel/session.h"

namespace tercel {

struct EvalOptions {
  /// Inferred if absent.
  std::optional<DataMode> mode;
  /// The model's classes, in order. If there are none, the data set's are sorted.
  std::vector<std::string> labels;
  /// The score from which one score means the second label. If absent, the score must be a probability.
  std::optional<double> threshold;
  /// What the graph shows of the session's inputs and its first output. Without `inputs`, each is taken to
  /// have a batch as its first axis.
  std::vector<RowInput> inputs;
  OutputMeaning output;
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
  /// One of these two is filled, according to the mode.
  Confusion confusion;
  RegressionErrors errors;
  WorstRows worst;
};

/// The result does not depend on the number of threads. Throws if the rows show that it would rest on a wrong
/// guess.
Evaluation evaluate(const Session& session, const DataSet& data, const EvalOptions& options);

}  // namespace tercel
