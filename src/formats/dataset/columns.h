// Which of a file's columns are the features, and in what order.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/dataset/options.h"

namespace tercel {

struct TableColumns {
  std::size_t count = 0;
  /// One for each column, or none if the file has no header.
  std::vector<std::string> names;
  /// The columns that do not hold the answer.
  std::vector<std::size_t> features;
};

/// The names of the features. Empty if there is no header.
std::vector<std::string> names_of_features(const TableColumns& table);

/// A column that is given as a number: from 0, or back from -1.
std::optional<std::int64_t> column_index(std::string_view text);

/// Whether they are "0", "1", "2" and so on, which say nothing of what the columns hold.
bool are_column_numbers(std::span<const std::string> names);

/// What is left of a name without its case and its punctuation, which exporters turn into underscores.
std::string column_key(std::string_view name);

/// The positions that have just this name, or if none has, those with its key.
std::vector<std::int64_t> columns_called(std::string_view name, std::span<const std::string> header);

/// How many of `wanted` are among `names`, going by their keys.
std::size_t count_named(std::span<const std::string> names, std::span<const std::string> wanted);

/// The column for each of `options.features`, or else all the features. Throws, naming `file`, if one is
/// missing or could be either of two.
std::vector<std::size_t> pick_features(const TableColumns& table, std::string_view file,
                                       const DataOptions& options);

}  // namespace tercel
