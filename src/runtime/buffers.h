#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/plan.h"

namespace tercel {

/// Memory that is needed from one step to another, both included.
struct ArenaBlock {
  /// A block whose last step is this one's first, and where in it this one may lie.
  struct InPlace {
    size_t block = 0;
    int64_t offset = 0;
  };

  /// The slot that fills it.
  int slot = 0;
  int64_t size = 0;
  int64_t first = 0;
  int64_t last = 0;
  SmallVector<InPlace, 2> in_place;
};

/// Lifetime and alias analysis, for a plan and for compiled C: which slots share memory, and for how long.
class Buffers {
 public:
  static constexpr int kNoStep = -1;

  struct Buffer {
    Placement::Memory memory = Placement::Memory::Arena;
    /// As in `Placement`.
    int64_t where = 0;
    int first_step = kNoStep;
    int last_step = kNoStep;
    bool is_output = false;
  };

  explicit Buffers(size_t slots);
  int add_slot(int64_t bytes);

  /// The buffer that holds the slot, and how many bytes into it the slot starts.
  Buffer& of(int slot) { return entries_[root(slot)].buffer; }
  int64_t offset_of(int slot);

  int64_t bytes_of(int slot) const { return entries_[slot].bytes; }
  void set_bytes(int slot, int64_t bytes) { entries_[slot].bytes = bytes; }
  bool fills_its_buffer(int slot) { return bytes_of(slot) == bytes_of(root(slot)); }

  /// Makes a new slot a view of an older one.
  void add_view(int slot, int source, int64_t offset);
  /// Moves an older slot's buffer into that of the new slot `whole`, unless it is not free to move.
  void try_embed(int part, int whole, int64_t offset);
  /// Lets a slot take the memory of one of the first `offered` of its step's inputs, if nothing reads that
  /// afterwards. The list must last.
  void allow_overwriting(int slot, std::span<const int> inputs, size_t offered = SIZE_MAX) {
    entries_[slot].inputs = inputs;
    entries_[slot].offered = std::min(offered, inputs.size());
  }
  /// Lets the step write output `position` straight into the caller's memory, if the buffer holds no more.
  void claim_output(int slot, int64_t position);
  /// Moves the buffers that lead in place to an output into the caller's memory too.
  void work_in_outputs();
  /// The buffers that are in the arena, in the order of their slots, for a packer to place. Sizes are in
  /// bytes.
  std::vector<ArenaBlock> arena_blocks();
  /// The runtime's packer, which is quick. It gives each buffer that is in the arena its offset and each step
  /// its live bytes, and returns the arena's size.
  int64_t lay_out_arena(std::span<PlannedStep> steps);

 private:
  struct Entry {
    /// The slot that this one lies in, `offset` bytes from its start; or itself, and then it has the buffer.
    int parent = 0;
    int64_t offset = 0;
    int64_t bytes = 0;
    Buffer buffer;
    /// The inputs of its step, if that works in place.
    std::span<const int> inputs;
    size_t offered = 0;
  };

  int root(int slot);
  bool is_in_arena(int slot);
  bool can_overwrite(int slot, int input);

  std::vector<Entry> entries_;
};

}  // namespace tercel
