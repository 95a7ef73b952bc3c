#pragma once

#include <list>
#include <optional>
#include <span>
#include <vector>

#include "runtime/segment.h"

namespace tercel {

/// The type and shape of one input of a program. The type is `Undefined` for a value that is not a tensor.
struct InputSignature {
  DataType type = DataType::Undefined;
  Shape shape;
};

/// A tensor whose shape and place are known before its segment runs.
struct Placement {
  /// An `Input` is any value from before the segment. A `Block` comes from the `BlockPool`.
  enum class Memory { Arena, Input, Output, Block };
  /// How the tensor outlives the segment, which the arena's contents do not.
  enum class Handover { None, Shared, Copied };

  int slot = 0;
  DataType type = DataType::Undefined;
  const Shape* shape = nullptr;
  int64_t size = 0;
  Memory memory = Memory::Arena;
  Handover handover = Handover::None;
  /// The slot of the input, or the position of the output or block, whose memory it shares.
  int64_t where = 0;
  /// In bytes, from the start of that memory.
  int64_t offset = 0;
};

struct PlannedStep {
  const Step* step = nullptr;
  /// Null for the step that ends the segment, which sizes its own results or chooses a branch as it runs.
  const Task* task = nullptr;
  /// The steps that `task` runs before `step`, in bands.
  std::vector<const Step*> earlier_stages;
  /// How much of the arena and of the plan's blocks holds tensors meanwhile.
  int64_t live_bytes = 0;
};

/// How to run one segment of a program for one set of shapes. Whatever those decide has been computed.
struct Plan {
  bool suits(std::span<const Value> slots) const;

  std::vector<Guard> guards;
  std::vector<PlannedStep> steps;
  /// False if the last of `steps` ends the segment, and another follows.
  bool is_last = true;
  std::vector<std::pair<int, const Value*>> constants;
  std::vector<Placement> in_arena;
  /// The tensors whose memory moves from run to run, or that outlive the segment.
  std::vector<Placement> in_caller;
  /// For each output that its step writes in place, the position in `in_caller`. The others are copied out.
  /// Only the first segment of a main graph has any.
  std::vector<std::optional<size_t>> direct_outputs;
  std::vector<int64_t> block_bytes;
  /// The slots that may own memory which nothing needs after this segment.
  std::vector<int> releases;
  int64_t arena_bytes = 0;

  /// What the pointers above point into.
  StepPlans step_plans;
  std::list<Task> chains;
  /// For all the above. The arena and the blocks are a workspace's.
  MemoryCharge charge;
};

/// Plans the segment that starts at the position `begin`, from the values in `slots`. It takes what it can
/// from `previous`, if that is not null. Throws, naming the node, if the shapes do not suit the graph.
Plan make_plan(const Program& program, int begin, std::span<const Value> slots, const Plan* previous);

/// Plans the first segment from shapes alone.
Plan make_plan(const Program& program, std::vector<InputSignature> inputs);

}  // namespace tercel
