#pragma once

#include <string>

#include "eval/input_layout.h"
#include "formats/dataset/data_set.h"
#include "tercel/session.h"

namespace tercel {

/// A model with one input, seen as a function from rows to rows of its first output.
class BatchPredictor {
 public:
  /// Looks at the start of `data`, and tries the model once. `session` must outlive the predictor.
  BatchPredictor(const Session& session, const DataSet& data);

  const InputLayout& layout() const { return layout_; }
  /// The values that the model gives for a row.
  std::int64_t width() const { return width_; }
  /// Whether that is one integer or name, as from an ArgMax.
  bool gives_class() const { return gives_class_; }
  /// The rows of one run. They do not depend on the threads, and so neither does any rounding.
  std::int64_t batch() const { return batch_; }

  /// From [any multiple of `batch()`, row length] to [`rows`, `width()`], as doubles or strings.
  Tensor predict(const Tensor& features, std::int64_t rows) const;

 private:
  Tensor run(const Tensor& features, std::int64_t first, std::int64_t rows) const;

  const Session* session_;
  InputLayout layout_;
  std::int64_t batch_ = 1;
  std::int64_t width_ = 0;
  bool gives_class_ = false;
  DataType result_type_ = DataType::Float64;
};

}  // namespace tercel
