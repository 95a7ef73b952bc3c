#pragma once

#include "eval/predictor.h"
#include "eval/row_rules.h"
#include "eval/score_evidence.h"

namespace tercel {

struct ClassAnswer {
  /// Absent for NaN, or a class that does not exist.
  std::optional<std::int64_t> label;
  std::optional<double> score;
  /// How far the score is above that of the right class.
  double lead = 0;
};

/// Reads the predicted class from a model's output. All that it is given must outlive it.
class ClassReader {
 public:
  /// Throws if a threshold is needed and the graph alone shows that, or if it is given and has no use.
  ClassReader(const BatchPredictor& model, const DataSet& data, const ChosenRules& chosen,
              std::optional<double> threshold);

  /// `results` come from `BatchPredictor::predict`.
  ClassAnswer read(const Tensor& results, std::size_t row, std::int64_t expected, const RowPlace& place);

  /// Throws if the rows had to show that one score is a probability, and did not.
  void finish() const;

 private:
  ClassAnswer from_number(double number, const RowPlace& place) const;
  ClassAnswer from_one_score(double score, std::int64_t expected, const RowPlace& place);
  [[noreturn]] void ask_for_threshold(std::string_view reason) const;

  const BatchPredictor& model_;
  const DataSet& data_;
  const ChosenRules& chosen_;
  std::optional<double> threshold_;
  /// Present if only the rows can show it.
  std::optional<ScoreEvidence> evidence_;
};

}  // namespace tercel
