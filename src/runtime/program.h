#pragma once

#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/memory_charge.h"
#include "ops/operator.h"
#include "optimize/analysis.h"

namespace tercel {

struct Program;

/// The graph in an attribute of a Loop or its like, as a program of its own.
struct Subgraph {
  std::string attribute;
  /// The slots of the enclosing program that follow the graph's own inputs.
  std::vector<int> captures;
  std::unique_ptr<Program> program;
};

struct Step : StepSlots {
  static constexpr int kNoKind = -1;

  /// Without its attributes, which `op` has read.
  Node node;
  /// The type that the model gives the node which errors name. Empty if that is not clear.
  std::string written_type;
  std::unique_ptr<Operator> op;
  /// False for the operators that `Operator::makes_outputs` exempts from inference at run time.
  bool inferred = true;
  /// Steps of one kind do the same to equal inputs, so they can share a `StepPlan`.
  int kind = kNoKind;
  std::vector<Subgraph> subgraphs;
  /// The two branches of an If, whose steps use the slots of this program and write the If's outputs. The
  /// first is for a true condition. Such a step only chooses, and has no `op`.
  std::vector<std::vector<Step>> branches;
  /// The If in whose branch this step is.
  const Step* enclosing = nullptr;
  /// Its place in `Program::order`, and that of the step which follows it in a run.
  int position = 0;
  int next = 0;
  /// The inputs, and the values that the subgraphs capture.
  std::vector<int> reads;
  /// Why the model leaves its shapes open: one of `Program::dynamic_causes`. Empty if it does not, and in a
  /// subgraph.
  std::string_view dynamic_cause;
};

/// Throws `error` again, naming the step's node. The model was valid at load, so what is wrong is the input.
[[noreturn]] void rethrow_in_step(const Step& step, const Error& error);

/// Where a run goes on after an If whose condition has this value.
int chosen_branch(const Step& step, const Value& condition);

/// What planning reads of every step. It lies apart from the steps, and close together, because a run has
/// usually emptied the caches since the last plan.
struct StepOutline {
  const Step* step = nullptr;
  int next = 0;
  int kind = Step::kNoKind;
  /// Where its inputs and then its outputs start in `Program::step_slots`.
  int first_slot = 0;
  int input_count = 0;
  int output_count = 0;
  /// False for an If too.
  bool inferred = true;
};

struct SlotUse {
  static constexpr int kAfterTheRun = std::numeric_limits<int>::max();

  /// How often steps read it, or it is an output.
  int readers = 0;
  /// The position of the last step that reads it, or `kAfterTheRun` for an output.
  int last_read = -1;
  /// Whether shapes alone decide its contents.
  bool follows_from_shapes = false;
};

/// A graph with numbered values and packed weights. It holds for all input shapes, and owes nothing to the
/// model's memory.
struct Program {
  std::vector<Step> steps;
  /// All the steps, with those of an If's branches after the If.
  std::vector<StepOutline> order;
  /// Here a constant is `StepSlots::kNoSlot`, like what is left out.
  std::vector<int> step_slots;
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// Of the main graph: what holds for its outputs, now that rewrites may have folded sizes more exactly.
  std::vector<ValueInfo> output_facts;
  /// By slot. A constant has its type and shape here, and its contents unless every user has packed them.
  /// Other slots are unknown until a plan is made.
  std::vector<ValueInfo> constants;
  /// By slot.
  std::vector<SlotUse> uses;
  /// Whether to use the operators' fast tasks.
  bool fast = true;
  bool is_subgraph = false;
  int threads = 1;
  /// Each once, as most steps share theirs.
  std::unordered_set<std::string> dynamic_causes;
  /// For the steps, their operators' tables, and the constants that are shared with the model.
  std::vector<MemoryCharge> charges;

  bool is_constant(int slot) const { return constants[slot].kind != TypeKind::Unknown; }
};

/// All the rewrites of a session.
void optimize_for_cpu(Analysis& analysis);

/// Simplifies and lowers the graph if `optimize`, and builds its operators. Each constant is dropped once its
/// last user has packed it, so that loading never holds all weights twice.
Program compile(Analysis analysis, int threads, bool optimize);

}  // namespace tercel
