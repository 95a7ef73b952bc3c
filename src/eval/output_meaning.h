// What the nodes that compute an output show of its numbers.
#pragma once

#include <string>

#include "optimize/analysis.h"

namespace tercel {

struct OutputMeaning {
  enum class Kind {
    Unknown,
    /// It comes from a sigmoid or a softmax.
    Probability,
    /// It comes from a linear layer or an SVM, so it may be any number: a logit or a margin.
    Margin,
    /// It comes from an ArgMax, so it counts the classes from 0.
    Index,
  };

  Kind kind = Kind::Unknown;
  /// For an index.
  std::int64_t classes = 0;
};

OutputMeaning meaning_of(const Analysis& analysis, const std::string& output);

/// The threshold for a probability, unless another is given.
inline constexpr double kEvenOdds = 0.5;

/// `threshold` as a score of `type` would hold it, so that a score of 0.7 reaches a threshold of 0.7. Throws
/// if it is out of range.
double rounded_threshold(double threshold, DataType type);

/// The end of each message that asks for a threshold.
inline constexpr std::string_view kThresholdAdvice =
    "pass --threshold with the score from which the second label is meant, such as 0 for a logit or an SVM's "
    "margin";

}  // namespace tercel
