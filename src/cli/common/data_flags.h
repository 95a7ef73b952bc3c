// The options that say how to read rows of text.
#pragma once

#include <vector>

#include "cli/common/command.h"
#include "formats/dataset/data_set.h"

namespace tercel {

class DataFlags {
 public:
  /// `before`, these options, and `after`.
  std::vector<Option> between(std::vector<Option> before, const std::vector<Option>& after);

  /// What was given, with listeners that print. They call `before_message` first.
  DataOptions options(const std::function<void()>& before_message = [] {}) const;

 private:
  DataOptions given_;
  bool skips_bad_rows_ = false;
};

/// Tells of the rows that were skipped, cut or padded.
void report_changed_rows(const ReadCounts& counts, const DataOptions& options);

}  // namespace tercel
