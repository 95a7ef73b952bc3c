// Finds a recipe by trying models, and measuring what each does to the outputs.
#pragma once

#include "quantize/calibration.h"
#include "quantize/judge.h"

namespace tercel {

/// What a model costs for one sample, from which follows how many samples and trials there is time for.
struct SampleWork {
  SampleWork(const FloatModel& model, std::span<const JudgedOutput> outputs, const Sample& sample,
             const SessionOptions& options);

  /// As many samples as take `work` multiply-adds and fit in memory, within the two bounds.
  int64_t samples_within(double work, int64_t fewest, int64_t most) const;

  /// By layer.
  std::vector<double> multiply_adds;
  double total = 0;
  /// Of its inputs and outputs.
  int64_t bytes = 0;
};

struct SearchTask {
  const FloatModel& model;
  /// The float model, with the floats of `outputs` as outputs too.
  SampleRunner& floats;
  std::span<const JudgedOutput> outputs;
  const SampleWork& work;
  /// With none, no bias is corrected and no layer multiplies bytes.
  std::span<const Sample> calibration_samples;
  /// It has other samples. If it is null, each layer stays as it starts.
  const Judge* judge = nullptr;
  /// For each layer that can have it.
  Precision precision = Precision::Integer;
  double max_loss = 1;
  SessionOptions session;
  StageListener listener;
};

struct SearchResult {
  ModelDef model;
  /// By layer: what each started from, and what it has.
  std::vector<Precision> wanted;
  Recipe recipe;
};

SearchResult search_for_recipe(const SearchTask& task);

}  // namespace tercel
