#pragma once

#include <span>
#include <unordered_map>

#include "runtime/plan.h"

namespace tercel {

struct StepBytes {
  /// What is read, and what is written.
  int64_t moved = 0;
  /// The memory that those lie in, which is less if the step overwrites an input, and the weights among it.
  int64_t touched = 0;
  int64_t weights = 0;
};

/// The least that a step, which has just run, had to read and write. What passes between the stages of a
/// chain is left out, as it stays in the cache.
StepBytes bytes_moved(const PlannedStep& planned, std::span<const Step* const> stages, const Program& program,
                      std::span<const Value> slots);

/// Adds up the values that outlive their segment while they are held, each block of memory once.
class HeldBytes {
 public:
  void hold(const Value& value) { count(value, 1); }
  void release(const Value& value) { count(value, -1); }
  int64_t total() const { return total_; }

 private:
  struct Block {
    int64_t bytes = 0;
    int64_t holders = 0;
  };

  void count(const Value& value, int change);

  std::unordered_map<const void*, Block> blocks_;
  int64_t total_ = 0;
};

}  // namespace tercel
