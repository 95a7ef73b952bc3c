#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "profile/report.h"
#include "tercel/report.h"

namespace tercel {

/// Where the report of `profile` or `report` goes.
class ReportOutput {
 public:
  /// Appends --html, --trace, --csv and --json.
  void add_options(Usage& usage);

  /// Throws if two of the outputs are one file, or if one is among `others`, which the command reads or
  /// writes.
  void keep_apart_from(std::vector<std::filesystem::path> others) const;

  /// Saves the files, reports the warnings, and prints tables or JSON. `model_path` goes into the suggested
  /// command that pins the model.
  void write(const ProfileReport& report, const std::string& model_path = "MODEL") const;

 private:
  ReportFiles files_;
  bool json_ = false;
};

/// An option whose value is a path, which may not be empty.
Option path_option(std::string names, std::string value, std::string help,
                   std::optional<std::filesystem::path>& target);

}  // namespace tercel
