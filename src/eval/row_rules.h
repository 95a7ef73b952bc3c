#pragma once

#include "eval/predictor.h"

namespace tercel {

struct ChosenRules {
  RowRules rules;
  /// Nothing but their sorting says which label goes with which of the model's classes.
  bool is_order_guessed = false;
};

/// Matches a model to a data set: infers the mode unless it is given, and orders the classes. `labels` are
/// the model's own, if it has any. Throws if the two do not fit.
ChosenRules choose_row_rules(const BatchPredictor& model, const DataSet& data, std::optional<DataMode> mode,
                             const std::vector<std::string>& labels);

}  // namespace tercel
