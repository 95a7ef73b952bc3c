// How flat rows of numbers become a model's input.
#pragma once

#include <span>

#include "eval/batch_axis.h"
#include "eval/steps.h"

namespace tercel {

struct RowInput {
  ValueSpec spec;
  BatchAxis batch;
  /// Set if a row is a recording of several steps. `spec` then leaves that axis open.
  std::optional<StepSize> step;
};

/// Each of `specs`, with its batch axis.
std::vector<RowInput> row_inputs(const Analysis& analysis, std::span<const ValueSpec> specs);

inline constexpr std::int64_t kOpenSize = -1;

/// The input's sizes without the batch axis.
Shape sample_sizes(const RowInput& input);

class InputLayout {
 public:
  /// The row's `length` and `shape`, which may be 0 and empty, settle the sizes that the model leaves open.
  InputLayout(const RowInput& row_input, std::int64_t length, std::span<const std::int64_t> shape = {});

  /// The length of a row if the model fixes it, and otherwise 0.
  static std::int64_t fixed_length(const RowInput& input);

  DataType type() const { return type_; }
  std::int64_t row_length() const { return row_length_; }
  /// The rows that each run must have, or 0 for any number.
  std::int64_t fixed_batch() const { return fixed_batch_; }
  Shape shape_for(std::int64_t rows) const;

 private:
  void settle_sizes(const ValueSpec& input, std::int64_t length, std::span<const std::int64_t> shape);

  DataType type_;
  std::optional<std::size_t> batch_axis_;
  std::int64_t fixed_batch_ = 1;
  Shape sample_;
  std::int64_t row_length_ = 0;
};

}  // namespace tercel
