#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/memory_charge.h"
#include "ops/operator.h"
#include "optimize/analysis.h"

namespace tercel {

struct Step : StepSlots {
  /// Without its attributes, which `op` has read.
  Node node;
  /// The type that the model gives the node which errors name. Empty if that is not clear.
  std::string written_type;
  std::unique_ptr<Operator> op;
  /// False for the operators that `Operator::makes_outputs` exempts from inference at run time.
  bool inferred = true;
  std::unique_ptr<SubgraphRunner> subgraphs;
  /// The inputs, and the values that the subgraphs capture.
  std::vector<int> reads;
  /// Why the model leaves its shapes open: one of `Program::dynamic_causes`. Empty if it does not, and in a
  /// subgraph.
  std::string_view dynamic_cause;
};

/// Throws `error` again, naming the step's node. The model was valid at load, so what is wrong is the input.
[[noreturn]] void rethrow_in_step(const Step& step, const Error& error);

/// A graph with numbered values and packed weights. It holds for all input shapes, and owes nothing to the
/// model's memory.
struct Program {
  std::vector<Step> steps;
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// By slot. A constant has its type and shape here, and its contents unless every user has packed them.
  /// Other slots are unknown until a plan is made.
  std::vector<ValueInfo> constants;
  /// Whether to use the operators' fast tasks.
  bool fast = true;
  int threads = 1;
  /// By slot: how often steps read it, or it is an output.
  std::vector<int> readers;
  /// Each once, as most steps share theirs.
  std::unordered_set<std::string> dynamic_causes;
  /// For the steps, their operators' tables, and the constants that are shared with the model.
  std::vector<MemoryCharge> charges;
};

/// Simplifies and lowers the graph if `optimize`, and builds its operators. Each constant is dropped once its
/// last user has packed it, so that loading never holds all weights twice.
Program compile(Analysis analysis, const std::shared_ptr<ThreadPool>& pool, bool optimize);

}  // namespace tercel
