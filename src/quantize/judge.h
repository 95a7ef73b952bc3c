// How much a quantised model has lost against the float one.
#pragma once

#include "eval/output_meaning.h"
#include "eval/sample_reader.h"

namespace tercel {

/// An output, and what its numbers are.
struct JudgedOutput {
  std::string name;
  /// The nearest floats from which it is made, which for an output of floats is itself.
  std::string floats;
  bool is_probability = false;
  bool scores_classes = false;
};

/// The outputs in `specs` that are tensors.
std::vector<JudgedOutput> judged_outputs(const Analysis& analysis, std::span<const ValueSpec> specs,
                                         int64_t labels);

struct OutputAgreement {
  std::string name;
  /// The mean of the rows', and the least.
  double cosine = 1;
  double worst_cosine = 1;
  double relative_error = 0;
  /// The share of rows whose class changes, if the output has classes.
  std::optional<double> changed_classes;
};

struct Judgement {
  int64_t rows = 0;
  /// Absent without answers.
  std::optional<DataMode> mode;
  /// The accuracy, or the mean absolute error.
  double before = 0;
  double after = 0;
  std::vector<OutputAgreement> outputs;
  /// In points, as docs/quantize.md defines them, with an allowance for chance.
  double loss = 0;
};

/// Holds the float model's outputs for some samples. All that it is given must outlive it.
class Judge {
 public:
  /// `answers` is null if the samples have none.
  Judge(SampleRunner& floats, std::span<const JudgedOutput> outputs, std::span<const Sample> samples,
        SampleReader* answers = nullptr, std::optional<double> threshold = std::nullopt);

  /// The mean squared error of the outputs' floats, over their mean square. It is smooth enough to search by.
  double error_of(SampleRunner& other) const;
  Judgement judgement_of(SampleRunner& other) const;
  /// The points that a regression is likely to lose on rows beyond the ranges of `calibration_rows`. The few
  /// that judge may include none.
  double risk_of_ranges(int64_t calibration_rows) const;

 private:
  /// For each sample, and then each step.
  using Results = std::vector<std::vector<std::vector<Tensor>>>;

  Results results_of(SampleRunner& runner) const;
  double class_loss(const Results& results, Judgement& judgement) const;
  double regression_loss(const Results& results, Judgement& judgement) const;
  /// Adds the output's agreement to `judgement`.
  double loss_without_answers(size_t output, const Results& results, Judgement& judgement) const;
  std::optional<double> margin_of(const Tensor& output, int64_t label) const;

  std::span<const JudgedOutput> outputs_;
  std::span<const Sample> samples_;
  SampleReader* answers_;
  std::optional<double> threshold_;
  /// Each output, and then the floats of each.
  std::vector<std::string> names_;
  Results expected_;
};

}  // namespace tercel
