#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/fields.h"

namespace tercel {

/// The fields of a row that hold the right answer.
struct AnswerColumns {
  /// From 0, or back from -1.
  std::vector<std::int64_t> indices;
  /// The one column is a label, which need not be a number.
  bool is_label = false;
  /// The fields that each row must have, or 0.
  std::size_t header_size = 0;
};

/// Turns lines into records.
class RowParser {
 public:
  /// `usual_fields` is the length of the rows that should be fast.
  RowParser(const Dialect& dialect, AnswerColumns columns, std::size_t usual_fields,
            const DataOptions& options);

  /// Makes the features those of `fields`, in that order, in rows that have `count` fields. Of the others,
  /// only the answer must then be readable.
  void pick(const std::vector<std::size_t>& fields, std::size_t count);

  /// Reads a line of bare numbers, and returns false for any other. The line must come from
  /// `without_line_end`, and something other than a digit must follow it in memory.
  bool parse_plain(std::string_view line);
  /// Reads any line, or throws `BadRow`.
  void parse(Fields fields);

  const Record& record() const { return record_; }
  const Dialect& dialect() const { return dialect_; }
  void set_decimal_mark(char mark) { dialect_.decimal_mark = mark; }

 private:
  const char* scan_label(const char* next, const char* end);
  void check_gaps(const Fields& fields) const;
  std::size_t answer_field(std::int64_t index, std::size_t fields) const;
  /// Divides the first `count` numbers into features and targets.
  void finish(std::size_t count, std::size_t gap);

  Dialect dialect_;
  AnswerColumns columns_;
  const DataOptions* options_;
  std::size_t usual_fields_;
  std::size_t usual_label_field_ = SIZE_MAX;
  std::vector<double> numbers_;
  std::vector<double> targets_;
  std::string label_;
  Record record_;
  /// All three are empty unless features are picked. The positions count the numbers, and so not a label.
  std::vector<std::size_t> picked_positions_;
  std::vector<double> picked_;
  std::vector<bool> is_spare_;
};

}  // namespace tercel
