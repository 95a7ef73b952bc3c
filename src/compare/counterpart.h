// What a model is compared with: another model, or values that were saved.
#pragma once

#include <memory>

#include "compare/matching.h"
#include "eval/sample.h"

namespace tercel {

/// A step of a sample. They are numbered from 0 across all samples.
struct ComparedStep {
  const NamedInputs& inputs;
  int64_t number = 0;
  bool is_first_of_sample = true;
};

class Counterpart {
 public:
  Counterpart() = default;
  Counterpart(const Counterpart&) = delete;
  Counterpart& operator=(const Counterpart&) = delete;
  virtual ~Counterpart() = default;

  /// For the outputs in `rules`, which were `expected` of the first model.
  virtual std::vector<Tensor> outputs_in(const ComparedStep& step, std::span<const Tensor> expected) = 0;
  /// Throws if `steps` were not all that there should have been.
  virtual void finish(int64_t /*steps*/) const {}
  virtual TracedValues trace(std::span<const ComparedStep> steps, const TracedValues& expected) = 0;

  /// With the default tolerance.
  MatchingRules rules;
};

/// `runner` runs `first`. Throws unless the inputs and some outputs of the two can be paired.
std::unique_ptr<Counterpart> model_counterpart(const ComparedModel& first, const SampleRunner& runner,
                                               ModelDef second, const SessionOptions& options);
/// An array has the values of all steps, one after the other. `origin` is for messages.
std::unique_ptr<Counterpart> saved_counterpart(const ComparedModel& first, const SampleRunner& runner,
                                               std::vector<NamedTensor> arrays, std::string origin);

/// Runs `steps`. If `most_elements` is not 0, it stops once the traces have that many.
TracedValues trace_values(const ComparedModel& model, std::span<const ComparedStep> steps,
                          const SessionOptions& options, int64_t most_elements = 0);

}  // namespace tercel
