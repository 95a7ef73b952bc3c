#pragma once

#include <cstdint>

#include "cli/common/console.h"
#include "cli/common/timing.h"

namespace tercel {

/// A line on standard error that shows how far a long job is. It appears only on a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void update(std::int64_t rows, double share);
  void update(std::string_view stage, double share);
  /// Call it before printing anything else.
  void clear();

 private:
  bool is_wanted_;
  bool is_shown_ = false;
  Stopwatch clock_;
  double next_update_ = 0;
};

/// Returns what `work(progress, remarks)` does. Each remark first clears the line, and so does the end.
template <class Work>
auto with_progress(const Work& work) {
  ProgressLine progress;
  const auto after_clearing = [&](void (*report)(std::string_view)) {
    return [&progress, report](const std::string& message) {
      progress.clear();
      report(message);
    };
  };
  return work(progress, Remarks{after_clearing(report_note), after_clearing(report_warning)});
}

}  // namespace tercel
