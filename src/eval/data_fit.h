// Works out how a data set's files become a model's input.
#pragma once

#include "eval/input_layout.h"
#include "formats/dataset/data_set.h"

namespace tercel {

struct FittedData {
  /// It knows the model's names for its features, and the form of pictures, sound and windows.
  DataSet data;
  /// With the sizes that this form settles.
  std::vector<RowInput> inputs;
};

/// `threads` decode pictures, where 0 means one for each core. Throws if the two do not fit, or if that would
/// take a guess.
FittedData fit_data(const Model& model, const Analysis& analysis, std::vector<RowInput> inputs,
                    const DataSet& data, int threads);

inline std::int64_t values_on_a_line(const DataSet& data, std::int64_t row_length) {
  return data.form().series.is_cut() ? data.form().series.width : row_length;
}

/// Whether each line of a plain text file has `length` features, and then whitespace and targets.
bool ends_in_targets(const DataSet& data, std::int64_t length);

}  // namespace tercel
