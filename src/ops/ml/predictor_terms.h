// What a classifier or a regressor computes, for the C emitters. The spans last as long as the operator.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "ops/ml/forest.h"
#include "ops/ml/post_transform.h"

namespace tercel {

/// A row of coefficients for each intercept.
struct LinearTerms {
  std::span<const double> coefficients;
  std::vector<double> intercepts;
};

struct ForestTerms {
  const Forest* forest;
  /// Empty, or one for each score that the trees give.
  std::span<const double> base_values;
};

enum class SvmKernel { Linear, Polynomial, Radial, Sigmoid };

/// A decision for each pair of classes. A regressor is one pair, whose second class has no vectors.
struct SvmTerms {
  SvmKernel kernel;
  double gamma;
  double offset;
  double degree;
  std::span<const double> vectors;
  /// Where each class's vectors start, and last their count.
  std::vector<int64_t> starts;
  /// [classes - 1, vectors]
  std::span<const double> coefficients;
  std::vector<double> intercepts;
  /// Of the sigmoids that turn decisions into probabilities, if there are any.
  std::span<const double> slopes;
  std::span<const double> offsets;
};

/// One score s stands for two classes: see `spread_binary_score`.
struct BinaryScore {
  bool is_probability;
  /// The second class wins if s, as a float, is greater.
  float threshold;
};

struct PredictorTerms {
  std::variant<LinearTerms, ForestTerms, SvmTerms> model;
  std::optional<BinaryScore> binary;
  /// The score is 1 if it is positive, and otherwise -1.
  bool gives_sign = false;
};

}  // namespace tercel
