#include "runtime/cache_slots.h"

#include <algorithm>

namespace tercel {
namespace {

/// `None` too for a step that reads the slot twice, or in a subgraph.
CacheUse cache_use_of(const Step& step, int slot) {
  const auto input = std::ranges::find(step.inputs, slot);
  if (!step.op || input == step.inputs.end() || std::ranges::count(step.reads, slot) != 1) return {};
  return step.op->cache_use(input - step.inputs.begin());
}

}  // namespace

CacheFinder::CacheFinder(const Program& program) : program_(program), readers_(program.uses.size()) {
  for (const StepOutline& outline : program.order) {
    for (const int slot : outline.step->reads) readers_[slot].push_back(outline.step);
  }
}

const Step* CacheFinder::extender_of(int slot, int& extended) const {
  const Step* extender = nullptr;
  for (const Step* reader : readers_[slot]) {
    const CacheUse use = cache_use_of(*reader, slot);
    if (use.kind == CacheUse::Kind::ReadsShape) continue;
    if (use.kind != CacheUse::Kind::Extends || extender || use.output >= reader->outputs.size())
      return nullptr;
    extender = reader;
    extended = reader->outputs[use.output];
  }
  return extended == StepSlots::kNoSlot ? nullptr : extender;
}

std::optional<CacheSlots> CacheFinder::find(size_t input, size_t output) const {
  const int past = program_.inputs[input];
  int extended = StepSlots::kNoSlot;
  const Step* extender = program_.fast ? extender_of(past, extended) : nullptr;
  if (!extender) return std::nullopt;

  CacheSlots found{{past, extended}, extender->enclosing == nullptr};
  std::vector<int> whole{extended};
  for (size_t i = 1; i < found.slots.size(); ++i) {
    const int slot = found.slots[i];
    for (const Step* reader : readers_[slot]) {
      const CacheUse::Kind use = cache_use_of(*reader, slot).kind;
      if (use == CacheUse::Kind::Reads || use == CacheUse::Kind::ReadsShape) continue;
      // A view elsewhere may be one of two that an If chooses from.
      if (!reader->op || !reader->op->is_view() || reader->enclosing != extender->enclosing)
        return std::nullopt;
      found.slots.push_back(reader->outputs[0]);
      if (reader->node.op_type == "Identity" && std::ranges::count(whole, slot) > 0)
        whole.push_back(reader->outputs[0]);
    }
  }
  const auto is_cache = [&](int slot) { return std::ranges::count(found.slots, slot) > 0; };
  const bool is_only_output = std::ranges::count(whole, program_.outputs[output]) > 0 &&
                              std::ranges::count_if(program_.outputs, is_cache) == 1;
  return is_only_output ? std::optional(std::move(found)) : std::nullopt;
}

}  // namespace tercel
