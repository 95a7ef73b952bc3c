// Runs a model and its counterpart on the same samples, and finds where they part.
#pragma once

#include <array>

#include "compare/counterpart.h"
#include "eval/difference.h"

namespace tercel {

struct OutputComparison {
  std::string name;
  std::string other_name;
  /// For classes and indices, each element is 1 against 1 if they are equal, and against 0 if not.
  Difference difference;
  /// Of the rows that have a class, and of those whose class is another.
  int64_t rows = 0;
  int64_t changed_rows = 0;
};

struct ValueComparison {
  std::string name;
  std::string other_name;
  /// The first model's node that computes it, and that node's type.
  std::string layer;
  std::string type;
  Shape shape;
  bool is_matched_by_name = false;
  bool is_rescaled = false;
  Difference difference;
  /// The relative error that is left when the first model's layer gets the second model's inputs.
  double added_error = 0;

  /// Of each model's finite elements. The bins divide a range that covers both.
  struct Spread {
    float low = 0;
    float high = 0;
    std::array<int64_t, 48> bins{};
  };
  std::array<Spread, 2> spreads;
};

struct ModelComparison {
  bool agrees() const;
  /// Both are absent if no value is beyond the tolerance, or has any error.
  std::optional<size_t> first_to_part() const;
  std::optional<size_t> worst_layer() const;

  double tolerance = 0;
  int64_t samples = 0;
  std::vector<OutputComparison> outputs;
  /// The values inside are from fewer runs.
  int64_t traced_runs = 0;
  std::vector<ValueComparison> values;
  int64_t unmatched_values = 0;
};

/// Calls its argument for each sample.
using SampleSupply = FunctionRef<void(FunctionRef<void(const Sample&)>)>;

/// `runner` runs `first`. Without a `tolerance`, the counterpart's is taken.
ModelComparison compare_models(const ComparedModel& first, SampleRunner& runner, Counterpart& second,
                               SampleSupply supply, std::optional<double> tolerance,
                               const SessionOptions& options);

}  // namespace tercel
