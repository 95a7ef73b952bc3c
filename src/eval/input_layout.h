// How flat rows of numbers become a model's input.
#pragma once

#include <span>

#include "formats/dataset/options.h"
#include "tercel/model.h"

namespace tercel {

class InputLayout {
 public:
  /// The row's `length` and `shape`, which may be 0 and empty, settle the sizes that the model leaves open.
  InputLayout(const ValueSpec& input, std::int64_t length, std::span<const std::int64_t> shape = {});

  /// The length of a row if the model fixes it, and otherwise 0.
  static std::int64_t fixed_length(const ValueSpec& input);

  DataType type() const { return type_; }
  std::int64_t row_length() const { return row_length_; }
  /// The rows that each run must have, or 0 for any number.
  std::int64_t fixed_batch() const { return fixed_batch_; }
  Shape shape_for(std::int64_t rows) const;

 private:
  void settle_sizes(const ValueSpec& input, std::int64_t length, std::span<const std::int64_t> shape);

  DataType type_;
  bool has_batch_axis_ = true;
  std::int64_t fixed_batch_ = 0;
  Shape sample_;
  std::int64_t row_length_ = 0;
};

/// Throws if rows are cut or padded to a length that the input does not take.
void check_maxlen(const InputLayout& layout, const ValueSpec& input, std::int64_t maxlen);

/// Writes `values` as elements of `type`. Throws `BadRow` for one that would be more than rounded.
void store_row(std::span<const double> values, DataType type, void* target);

}  // namespace tercel
