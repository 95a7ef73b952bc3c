// The first half of planning: how far the shapes that are known carry, and what each step makes of them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "runtime/step_plan.h"

namespace tercel {

/// A value from before a segment that its plan relies on.
struct Guard {
  int slot = 0;
  /// Null if the value is not a tensor, or holds strings.
  std::shared_ptr<const KnownTensor> tensor;

  bool holds_for(const Value& value) const;
};

/// The plans of a segment's steps, by position from its first. Null for an If and its other branch.
using StepPlans = std::vector<std::shared_ptr<const StepPlan>>;

/// What is known of a slot where a segment begins. Its kind is `Unknown` unless it is a tensor.
using SlotInfo = FunctionRef<ValueInfo(int slot)>;

/// Steps that can be planned together. A segment numbers the values that it touches from 0, so that the cost
/// of planning it does not grow with the rest of the program.
struct Segment {
  /// The operand that stands for all that needs no place: the program's constants, and what is left out.
  static constexpr int kUnplaced = 0;

  struct Operand {
    enum class Source { None, Earlier, Here };

    int slot = StepSlots::kNoSlot;
    Source source = Source::None;
    const KnownTensor* tensor = nullptr;
  };

  /// A step that is sized.
  struct Member {
    const StepOutline* outline = nullptr;
    const StepPlan* plan = nullptr;
    /// Where its inputs and then its outputs start in `arguments`.
    size_t first_argument = 0;
  };

  std::span<const int> inputs_of(const Member& member) const {
    return std::span(arguments).subspan(member.first_argument, member.outline->input_count);
  }
  std::span<const int> outputs_of(const Member& member) const {
    return std::span(arguments).subspan(member.first_argument + member.outline->input_count,
                                        member.outline->output_count);
  }

  std::vector<Operand> operands;
  std::vector<Member> members;
  /// Positions in `operands`.
  std::vector<int> arguments;
  /// The step that needs data to size its results or to choose a branch. Null at the program's end.
  const Step* boundary = nullptr;
  /// The operands that it reads.
  std::vector<int> boundary_reads;
  std::vector<Guard> guards;
  StepPlans step_plans;
};

/// Follows the program from the position `begin`. A step whose inputs are as in `previous`, which is from a
/// segment that began at the same place, is not planned again. Nor is one that repeats an earlier step.
/// Throws, naming the node, if the shapes do not suit the graph.
Segment trace_segment(const Program& program, int begin, SlotInfo slot_info, const StepPlans& previous);

}  // namespace tercel
