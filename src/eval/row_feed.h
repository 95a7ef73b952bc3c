// Rows of numbers, gathered as the inputs of runs.
#pragma once

#include <map>
#include <memory>

#include "eval/input_layout.h"
#include "formats/dataset/data_set.h"
#include "tercel/value.h"

namespace tercel {

/// A row fills one input, or gives one value to each of several, as for a model that was made from a table.
class RowFeed {
 public:
  /// `length` and `shape` are as for `InputLayout`.
  RowFeed(std::span<const RowInput> inputs, std::int64_t length, std::span<const std::int64_t> shape = {});

  /// The length of a row if the model fixes it, and otherwise 0. Throws if a row cannot fill `inputs`.
  static std::int64_t fixed_length(std::span<const RowInput> inputs);

  std::int64_t row_length() const { return row_length_; }
  /// The rows that each run must have, or 0 for any number.
  std::int64_t fixed_batch() const { return fixed_batch_; }
  /// Throws if rows are cut or padded to another length than `row_length()`.
  void check_maxlen(std::int64_t maxlen) const;

  /// The elements of some rows, for each input.
  struct Rows {
    std::shared_ptr<std::vector<std::vector<std::byte>>> inputs;
    /// In place of those, the rows that have shapes of their own. Each is a run.
    std::vector<Tensor> shaped;
    std::int64_t count = 0;
  };

  /// Throws `BadRow`, and adds nothing, if a value would be more than rounded.
  void add(const Row& row, Rows& rows) const;
  /// Adds rows of zeros until there are `count`.
  void fill_up(Rows& rows, std::int64_t count) const;
  /// The inputs of one run, which share the memory of `rows`.
  std::map<std::string, Value> batch(const Rows& rows, std::int64_t first, std::int64_t count) const;

 private:
  void resize(Rows& rows, std::int64_t count) const;

  std::vector<std::string> names_;
  std::vector<InputLayout> layouts_;
  std::int64_t row_length_ = 0;
  std::int64_t fixed_batch_ = 0;
};

}  // namespace tercel
