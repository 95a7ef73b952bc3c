#pragma once

#include <cstdint>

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
  /// Call it before printing anything else.
  void clear();

 private:
  bool is_wanted_;
  bool is_shown_ = false;
  Stopwatch clock_;
  double next_update_ = 0;
};

}  // namespace tercel
