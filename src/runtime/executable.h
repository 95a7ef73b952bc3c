#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "base/fork.h"
#include "runtime/runner.h"
#include "runtime/workspace.h"

namespace tercel {

/// A program with its recent plans and a workspace for each concurrent caller.
///
/// Inputs must already have been checked against the graph's declarations.
class Executable {
 public:
  /// `starting_values` are for the program's last inputs, in a run that is given tensors for only the others.
  Executable(Program program, std::shared_ptr<ThreadPool> pool, std::vector<Tensor> starting_values = {})
      : program_(std::move(program)), pool_(std::move(pool)), starting_values_(std::move(starting_values)) {}

  const Program& program() const { return program_; }

  /// The results keep their memory alive, but may share it with an input, a constant or each other.
  std::vector<Value> run(std::span<const Value> inputs, StepObserver* observer = nullptr) const;
  std::vector<Value> run(std::span<const Tensor> inputs) const;

  /// See `Runner::run_placed`. `caches` is by slot. An output that is one of them needs no memory.
  void run_into(std::span<const Tensor> inputs, PlaceOutput place, std::span<Cache* const> caches = {}) const;
  /// See `Runner::run_as_before`.
  bool run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks,
                     std::span<Cache* const> caches = {}) const;

 private:
  class Lease;

  Workspace* take_idle_workspace() const;
  void keep_idle(Workspace* workspace) const;
  std::vector<Value> run_and_collect(Workspace& workspace, StepObserver* observer = nullptr) const;

  const Program program_;
  std::shared_ptr<ThreadPool> pool_;
  std::vector<Tensor> starting_values_;

  mutable PlanCache plans_;
  mutable ForkSafeMutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> workspaces_;
  mutable std::vector<Workspace*> idle_workspaces_;
  /// One more that is idle. A lone caller takes it and puts it back without the mutex.
  mutable std::atomic<Workspace*> spare_workspace_ = nullptr;
};

}  // namespace tercel
