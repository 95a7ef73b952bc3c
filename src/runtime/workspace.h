#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/late_memory.h"
#include "runtime/plan.h"

namespace tercel {

/// Watches the steps of one run, but not those of its subgraphs.
class StepObserver {
 public:
  virtual ~StepObserver() = default;
  virtual void before_steps() {}
  /// `slots` still hold what the step read and wrote.
  virtual void after_step(const PlannedStep& planned, std::string_view kernel,
                          std::span<const Value> slots) = 0;
};

/// The memory of one run at a time: a value for each slot, the arena and the scratch. It serves any plan of
/// its program, and grows to suit the largest.
class Workspace {
 public:
  explicit Workspace(const Program& program);

  /// Null before the first `adopt`.
  const Plan* plan() const { return plan_.get(); }
  void adopt(std::shared_ptr<const Plan> plan);
  /// Whether the plan is known to take only a few microseconds.
  bool is_brief() const { return is_brief_; }
  void mark_brief() { is_brief_ = true; }

  Value& input(size_t i) { return slots_[program_.inputs[i]]; }
  const Value& output(size_t i) const { return slots_[program_.outputs[i]]; }
  /// Says where a direct output goes.
  void set_output_memory(size_t i, void* data) { output_memory_[i] = data; }

  void execute(ThreadPool& pool, StepObserver* observer = nullptr);
  /// Lets go of the results of late steps.
  void clear();

 private:
  /// Returns the name of the kernel that it chose.
  std::string_view run_late(const Step& step, RunContext& context);

  const Program& program_;
  std::shared_ptr<const Plan> plan_;
  bool is_brief_ = false;
  std::vector<Value> slots_;
  std::vector<void*> output_memory_;
  LastingBuffer arena_;
  LateMemory late_memory_;
  Scratch scratch_;
};

}  // namespace tercel
