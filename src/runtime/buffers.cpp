#include "runtime/buffers.h"

#include <algorithm>

#include "base/aligned_buffer.h"
#include "runtime/arena.h"

namespace tercel {

Buffers::Buffers(size_t slots) : entries_(slots) {
  for (size_t slot = 0; slot < slots; ++slot) entries_[slot].parent = static_cast<int>(slot);
}

int Buffers::add_slot(int64_t bytes) {
  const auto slot = static_cast<int>(entries_.size());
  entries_.push_back({.parent = slot, .bytes = bytes});
  return slot;
}

/// Halves the path as it goes, so that a long run of nested Concats stays cheap.
int Buffers::root(int slot) {
  while (entries_[slot].parent != slot) {
    Entry& entry = entries_[slot];
    entry.offset += entries_[entry.parent].offset;
    slot = entry.parent = entries_[entry.parent].parent;
  }
  return slot;
}

int64_t Buffers::offset_of(int slot) {
  int64_t offset = 0;
  for (; entries_[slot].parent != slot; slot = entries_[slot].parent) offset += entries_[slot].offset;
  return offset;
}

bool Buffers::is_in_arena(int slot) {
  const Buffer& buffer = of(slot);
  return buffer.memory == Placement::Memory::Arena && buffer.first_step != kNoStep;
}

void Buffers::add_view(int slot, int source, int64_t offset) {
  entries_[slot].parent = source;
  entries_[slot].offset = offset;
}

void Buffers::try_embed(int part, int whole, int64_t offset) {
  if (!is_in_arena(part) || !fills_its_buffer(part) || root(part) == whole) return;
  of(whole).first_step = std::min(of(whole).first_step, of(part).first_step);
  add_view(root(part), whole, offset);
}

void Buffers::claim_output(int slot, int64_t position) {
  Buffer& buffer = of(slot);
  buffer.is_output = true;
  if (!is_in_arena(slot) || !fills_its_buffer(slot)) return;
  buffer.memory = Placement::Memory::Output;
  buffer.where = position;
}

/// Not if the step also reads some of that memory in another way.
bool Buffers::can_overwrite(int slot, int input) {
  const int step = of(slot).first_step;
  if (input == StepSlots::kNoSlot || !is_in_arena(input) || of(input).is_output ||
      of(input).first_step >= step || of(input).last_step != step || bytes_of(input) < bytes_of(slot)) {
    return false;
  }
  const Entry& result = entries_[slot];
  const int64_t start = offset_of(input);
  for (size_t i = 0; i < result.inputs.size(); ++i) {
    const int other = result.inputs[i];
    if (other == StepSlots::kNoSlot || root(other) != root(input)) continue;
    const int64_t other_start = offset_of(other);
    const bool overlaps = other_start < start + bytes_of(input) && start < other_start + bytes_of(other);
    const bool is_same = i < result.offered && other_start == start && bytes_of(other) == bytes_of(input);
    if (overlaps && !is_same) return false;
  }
  return true;
}

void Buffers::work_in_outputs() {
  for (int slot = static_cast<int>(entries_.size()) - 1; slot >= 0; --slot) {
    if (root(slot) != slot || of(slot).memory != Placement::Memory::Output) continue;
    for (const int input : entries_[slot].inputs.first(entries_[slot].offered)) {
      if (!can_overwrite(slot, input) || bytes_of(root(input)) != bytes_of(slot)) continue;
      of(input).memory = Placement::Memory::Output;
      of(input).where = of(slot).where;
      break;
    }
  }
}

std::vector<ArenaBlock> Buffers::arena_blocks() {
  std::vector<ArenaBlock> blocks;
  std::vector<size_t> block_of(entries_.size());
  for (int slot = 0; slot < std::ssize(entries_); ++slot) {
    if (root(slot) != slot || !is_in_arena(slot)) continue;
    block_of[slot] = blocks.size();
    blocks.push_back({slot, bytes_of(slot), of(slot).first_step, of(slot).last_step});
  }
  for (ArenaBlock& block : blocks) {
    const Entry& entry = entries_[block.slot];
    for (const int input : entry.inputs.first(entry.offered)) {
      if (can_overwrite(block.slot, input))
        block.in_place.push_back({block_of[root(input)], offset_of(input)});
    }
  }
  return blocks;
}

int64_t Buffers::lay_out_arena(std::span<PlannedStep> steps) {
  const std::vector<ArenaBlock> blocks = arena_blocks();
  std::vector<SmallVector<const ArenaBlock*, 4>> beginning(steps.size());
  std::vector<SmallVector<int, 4>> ending(steps.size());
  for (const ArenaBlock& block : blocks) beginning[block.first].push_back(&block);
  ArenaLayout arena(kAlignment);
  int64_t live_bytes = 0;
  for (size_t position = 0; position < steps.size(); ++position) {
    for (const ArenaBlock* block : beginning[position]) {
      Buffer& buffer = of(block->slot);
      const auto is_same_size = [&](const ArenaBlock::InPlace& input) {
        return blocks[input.block].size == block->size;
      };
      if (const auto input = std::ranges::find_if(block->in_place, is_same_size);
          input != block->in_place.end()) {
        buffer.where = of(blocks[input->block].slot).where;
        SmallVector<int, 4>& ended = ending[position];
        ended.resize(std::remove(ended.begin(), ended.end(), blocks[input->block].slot) - ended.begin());
      } else {
        buffer.where = arena.place(block->size);
        live_bytes += block->size;
      }
      if (!buffer.is_output) ending[block->last].push_back(block->slot);
    }
    steps[position].live_bytes = live_bytes;
    for (const int slot : ending[position]) {
      arena.release(of(slot).where, bytes_of(slot));
      live_bytes -= bytes_of(slot);
    }
  }
  return arena.size();
}

}  // namespace tercel
