#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/program.h"

namespace tercel {

/// The type and shape of one input of a plan. The type is `Undefined` for a value that is not a tensor.
struct InputSignature {
  DataType type = DataType::Undefined;
  Shape shape;
};

/// A tensor whose shape and place are known before the run.
struct Placement {
  enum class Memory { Arena, Input, Output };

  int slot = 0;
  DataType type = DataType::Undefined;
  Shape shape;
  int64_t size = 0;
  Memory memory = Memory::Arena;
  /// The offset in the arena, or the position of the input or output whose memory it shares.
  int64_t where = 0;
  /// In bytes, from the start of that input or output.
  int64_t offset = 0;
};

struct PlannedStep {
  const Step* step = nullptr;
  /// Empty for a late step: one whose shapes depend on data, so that it is inferred and given memory as it
  /// runs.
  Task task;
  /// Results of late steps that nothing needs after this one.
  std::vector<int> releases;
  /// The steps that `task` runs before `step`, in bands.
  std::vector<const Step*> earlier_stages;
  /// How much of the arena holds tensors meanwhile.
  int64_t live_bytes = 0;
};

/// How to run a program for one set of input shapes. Whatever those shapes decide has been computed.
struct Plan {
  std::vector<InputSignature> inputs;
  std::vector<PlannedStep> steps;
  /// As values, which a slot can copy without allocating.
  std::vector<std::pair<int, Value>> constants;
  std::vector<Placement> in_arena;
  /// The tensors in the caller's memory, which moves from run to run.
  std::vector<Placement> in_caller;
  /// For each output that its step writes in place, the position in `in_caller`. The others are copied out.
  std::vector<std::optional<size_t>> direct_outputs;
  /// The slots that late steps fill.
  std::vector<int> late_slots;
  int64_t arena_bytes = 0;
  /// For the above. The arena is a workspace's.
  MemoryCharge charge;
};

/// Throws, naming the node, if the shapes do not suit the graph.
Plan make_plan(const Program& program, std::vector<InputSignature> inputs);

}  // namespace tercel
