// Scoring a model with all that the user should hear of it, and the result as JSON.
#pragma once

#include "eval/evaluate.h"
#include "formats/json/json_writer.h"
#include "jobs/remarks.h"

namespace tercel {

/// For windows and hops too.
inline constexpr std::int64_t kLongestMaxlen = std::int64_t{1} << 28;

/// `options`, with listeners that pass on each note, and the first few bad rows if those are skipped.
DataOptions with_listeners(DataOptions options, bool skips_bad_rows, const Remarks& remarks);

/// Tells of the rows that were skipped, cut or padded.
void tell_of_changed_rows(const ReadCounts& counts, const DataOptions& options, const Remarks& remarks);

struct ScoringOptions {
  /// Its threads are the batches that are scored at once.
  SessionOptions session;
  /// These three are as in `EvalOptions`.
  std::optional<DataMode> mode;
  std::optional<double> threshold;
  std::function<void(std::int64_t rows, double share)> on_progress;
  /// With the arithmetic of compiled C.
  bool as_firmware = false;
};

Evaluation score_model(const Model& given, const DataSet& data, const ScoringOptions& options,
                       const Remarks& remarks);

double accuracy_of(const Evaluation& result);
const std::string& name_of_class(const Evaluation& result, double index);

void write_evaluation(const Evaluation& result, const DataSet& data, const TextSink& sink);

}  // namespace tercel
