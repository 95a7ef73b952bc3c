#include "runtime/buffers.h"

#include <algorithm>

#include "base/aligned_buffer.h"
#include "runtime/arena.h"

namespace tercel {

Buffers::Buffers(size_t slots) : entries_(slots) {
  for (size_t slot = 0; slot < slots; ++slot) entries_[slot].parent = static_cast<int>(slot);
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
  return buffer.memory == Placement::Memory::Arena && buffer.first_step != kNoStep && !buffer.late;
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

std::optional<int> Buffers::buffer_to_overwrite(int slot) {
  const std::span<const int> inputs = entries_[slot].overwritable;
  for (const int input : inputs) {
    const int candidate = root(input);
    const auto reads_a_part = [&](int other) { return root(other) == candidate && !fills_its_buffer(other); };
    if (is_in_arena(input) && !of(input).is_output && of(input).last_step == of(slot).first_step &&
        bytes_of(candidate) == bytes_of(slot) && std::none_of(inputs.begin(), inputs.end(), reads_a_part)) {
      return candidate;
    }
  }
  return std::nullopt;
}

int64_t Buffers::lay_out_arena(std::span<PlannedStep> steps) {
  std::vector<std::vector<int>> beginning(steps.size());
  std::vector<std::vector<int>> ending(steps.size());
  for (int slot = 0; slot < std::ssize(entries_); ++slot) {
    if (root(slot) == slot && is_in_arena(slot)) beginning[of(slot).first_step].push_back(slot);
  }
  ArenaLayout arena(kAlignment);
  int64_t live_bytes = 0;
  for (size_t position = 0; position < steps.size(); ++position) {
    for (const int slot : beginning[position]) {
      if (const std::optional<int> spent = buffer_to_overwrite(slot)) {
        of(slot).where = of(*spent).where;
        std::erase(ending[position], *spent);
      } else {
        of(slot).where = arena.place(bytes_of(slot));
        live_bytes += bytes_of(slot);
      }
      if (!of(slot).is_output) ending[of(slot).last_step].push_back(slot);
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
