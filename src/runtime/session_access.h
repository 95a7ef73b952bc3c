#pragma once

#include <span>

#include "base/function_ref.h"
#include "tercel/session.h"

namespace tercel {

/// Gives the memory for the output at a position.
using PlaceOutput = FunctionRef<void*(std::size_t, DataType, const Shape&)>;

/// What a language binding does during `run_as_before`.
struct RunHooks {
  PlaceOutput place_output;
  /// Calls the run, once all outputs are placed. A run that is known to take a few microseconds goes without.
  FunctionRef<void(FunctionRef<void()>)> do_long_run;
};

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
  /// Like `run`, but allocates nothing. Returns false, having run nothing, unless the inputs have the shapes
  /// of the last run and these decide the shapes of all outputs.
  static bool run_as_before(const Session& session, std::span<const Tensor> inputs, const RunHooks& hooks);
  /// Like `Session::run_into`, but asks once for each output's memory, as soon as its shape is known. An
  /// output that is not a tensor has the type `Undefined`, and is not written.
  static void run_into(const Session& session, std::span<const Tensor> inputs, PlaceOutput place);
  /// All that `run_named` does before it runs.
  static BoundRun bind(const Session& session, const std::map<std::string, Value>& inputs);
  /// The one of `Session::inputs` with this name, or null.
  static const ValueSpec* find_input(const Session& session, std::string_view name);
};

}  // namespace tercel
