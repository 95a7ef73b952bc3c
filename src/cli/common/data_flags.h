// The options that say how to read data, and scores.
#pragma once

#include <vector>

#include "cli/common/command.h"
#include "cli/common/console.h"
#include "jobs/scoring.h"

namespace tercel {

Option mode_option(std::optional<DataMode>& target);
Option threshold_option(std::optional<double>& target);
/// Throws `UsageError` unless `text` is a finite number from 0 up.
double parse_bound(const std::string& text);

class DataFlags {
 public:
  /// `before`, these options, and `after`.
  std::vector<Option> between(std::vector<Option> before, const std::vector<Option>& after);

  /// What was given, with listeners that pass all on to `remarks`.
  DataOptions options(const Remarks& remarks = console_remarks()) const;

 private:
  DataOptions given_;
  bool skips_bad_rows_ = false;
};

}  // namespace tercel
