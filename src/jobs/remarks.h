#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tercel {

/// Where a job says what the user should know, though it goes on.
struct Remarks {
  std::function<void(const std::string&)> note;
  std::function<void(const std::string&)> warn;

  void warn_of_each(const std::vector<std::string>& warnings) const {
    for (const std::string& warning : warnings) warn(warning);
  }
};

}  // namespace tercel
