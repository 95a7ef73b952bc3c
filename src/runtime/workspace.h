#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/block_pool.h"
#include "runtime/plan_cache.h"

namespace tercel {

/// Watches the steps of one run, but not those of its subgraphs.
class StepObserver {
 public:
  virtual ~StepObserver() = default;
  virtual void before_steps() {}
  /// `slots` still hold what the step read and wrote.
  virtual void after_step(const PlannedStep& planned, std::string_view kernel,
                          std::span<const Value> slots) = 0;
  /// `slots` hold what the segment hands on.
  virtual void after_segment(const Plan& /*plan*/, std::span<const Value> /*slots*/) {}
};

/// The memory of one run at a time: a value for each slot, the arena and the scratch. It serves any plan of
/// its program, and grows to suit the largest. After some runs that need far less, it starts afresh.
class Workspace {
 public:
  /// The workspaces of a main graph and of its subgraphs share `blocks`.
  Workspace(const Program& program, PlanCache& plans, ThreadPool& pool, std::shared_ptr<BlockPool> blocks);

  Value& input(size_t i) { return slots_[program_.inputs[i]]; }
  const Value& output(size_t i) const { return slots_[program_.outputs[i]]; }
  /// Says where a direct output goes.
  void set_output_memory(size_t i, void* data) { output_memory_[i] = data; }
  /// By slot, until `clear`.
  void set_caches(std::span<Cache* const> caches) { caches_ = caches; }

  /// The plan of the first segment, for the inputs that are bound.
  const Plan& choose_first_plan() { return choose_plan(0); }
  /// The same, but null unless it is that of the last run.
  const Plan* unchanged_first_plan() const;
  /// Whether that plan is known to take only a few microseconds.
  bool is_brief() const { return is_brief_; }
  void mark_brief() { is_brief_ = true; }

  /// Runs all segments, after one of the two above has given the first plan.
  void execute(StepObserver* observer = nullptr);
  /// Lets go of all that the run has made.
  void clear();
  void clear_inputs();

 private:
  class Subgraphs;

  const Plan& choose_plan(int begin);
  void adopt(const Plan& plan);
  void grow_arena(int64_t bytes);
  void shrink_if_underused();
  void give_back_memory();
  void bind_moving_tensors(const Plan& plan);
  /// Returns the position at which the next segment starts, if there is one.
  int run_segment(const Plan& plan, StepObserver* observer);
  void hand_over(const Plan& plan);
  int run_boundary(const PlannedStep& planned, RunContext& context, StepObserver* observer);
  /// Returns the name of the kernel that it chose.
  std::string_view infer_and_run(const Step& step, RunContext& context);
  std::vector<Value> run_as_subgraph(std::vector<Value> inputs, std::span<const int> captures,
                                     std::span<const Value> outer_slots);
  void release(int slot);

  const Program& program_;
  PlanCache& plans_;
  ThreadPool& pool_;
  /// The plans of the last run: that of the first segment, and those of the others by where they start.
  std::shared_ptr<const Plan> first_plan_;
  std::map<int, std::shared_ptr<const Plan>> later_plans_;
  /// The one whose constants and tensors in the arena the slots hold.
  const Plan* adopted_ = nullptr;
  bool is_brief_ = false;

  std::vector<Value> slots_;
  /// The slots that this run has made owners of memory.
  std::vector<int> owners_;
  std::vector<void*> output_memory_;
  std::span<Cache* const> caches_;
  LastingBuffer arena_;
  /// By the plans of the last run.
  size_t arena_used_ = 0;
  int small_runs_ = 0;
  std::shared_ptr<BlockPool> block_pool_;
  /// Of the running segment.
  std::vector<std::shared_ptr<AlignedBuffer>> blocks_;
  Scratch scratch_;
  std::map<const Program*, std::unique_ptr<Workspace>> subgraphs_;
};

}  // namespace tercel
