#pragma once

#include <vector>

#include "runtime/program.h"

namespace tercel {

/// Consecutive steps, each the only reader of the one before, that run together a band of lines at a time.
class BandChain {
 public:
  BandChain(const Step& step, BandTask task) { stages_.push_back({&step, std::move(task)}); }

  /// Whether a result of this size is better passed on in bands.
  static bool is_large(int64_t bytes);

  const Step& last_step() const { return *stages_.back().step; }
  /// Adds a step that reads the last one's result, unless the chain would gain nothing by it.
  bool extend(const Step& step, BandTask task, int threads);
  Task task() const;

 private:
  struct Stage {
    const Step* step;
    BandTask task;
    /// Where a thread keeps the stage's lines, in bytes from the start of its memory.
    int64_t buffer = 0;
  };
  struct LineRange;
  struct HeldLines;
  class Runner;

  /// The lines that these lines of the output read, padding included.
  static LineRange reach_of(const kernels::WindowAxis& axis, LineRange output);
  /// Places the buffers for bands of `lines` lines at the chain's end.
  void lay_out(int64_t lines);
  /// The work of all stages for one line at the chain's end.
  double line_cost() const;

  std::vector<Stage> stages_;
  int64_t band_lines_ = 0;
  int64_t scratch_ = 0;
  int64_t thread_bytes_ = 0;
};

}  // namespace tercel
