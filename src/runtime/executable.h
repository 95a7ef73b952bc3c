#pragma once

#include <list>
#include <memory>
#include <span>
#include <vector>

#include "base/fork.h"
#include "runtime/session_access.h"
#include "runtime/workspace.h"

namespace tercel {

/// A program with its recent plans and a workspace for each concurrent caller.
///
/// Inputs must already have been checked against the graph's declarations.
class Executable {
 public:
  Executable(Program program, std::shared_ptr<ThreadPool> pool)
      : program_(std::move(program)), pool_(std::move(pool)) {}

  const Program& program() const { return program_; }

  /// The results keep their memory alive, but may share it with an input, a constant or each other.
  std::vector<Value> run(std::span<const Value> inputs, StepObserver* observer = nullptr) const;
  std::vector<Value> run(std::span<const Tensor> inputs) const;

  /// See `SessionAccess::run_into`.
  void run_into(std::span<const Tensor> inputs, PlaceOutput place) const;
  /// See `SessionAccess::run_as_before`.
  bool run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks) const;

 private:
  class Lease;

  std::vector<Value> run_and_collect(Workspace& workspace, StepObserver* observer = nullptr) const;

  const Program program_;
  std::shared_ptr<ThreadPool> pool_;

  mutable PlanCache plans_;
  mutable ForkSafeMutex mutex_;
  mutable std::list<Workspace> idle_workspaces_;
};

}  // namespace tercel
