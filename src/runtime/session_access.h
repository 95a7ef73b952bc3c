#pragma once

#include "runtime/runner.h"
#include "tercel/session.h"

namespace tercel {

class Executable;
class RunLimits;
class StepObserver;

/// Checked inputs, in the order of the executable that takes them.
struct BoundRun {
  const Executable& executable;
  std::vector<Value> inputs;
  RunLimits& limits;
  /// Binding may build a program, and a profile runs many times. A cancel at any point of that must count.
  std::uint64_t cancellations_before;

  std::vector<Value> run(StepObserver* observer = nullptr) const;
};

/// What a language binding or the profiler may do with a session and users may not.
struct SessionAccess {
  static Runner& runner(const Session& session);
  static Runner& runner(Stream& stream);
  /// All that `run_named` does before it runs.
  static BoundRun bind(const Session& session, const std::map<std::string, Value>& inputs);
};

}  // namespace tercel
