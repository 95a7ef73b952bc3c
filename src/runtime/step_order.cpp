#include "runtime/step_order.h"

#include <algorithm>

namespace tercel {
namespace {

void number_steps(std::vector<Step>& steps, const Step* enclosing, std::vector<Step*>& order) {
  for (Step& step : steps) {
    step.enclosing = enclosing;
    step.position = static_cast<int>(order.size());
    order.push_back(&step);
    for (std::vector<Step>& branch : step.branches) number_steps(branch, &step, order);
    step.next = static_cast<int>(order.size());
    // A branch ends with the steps that write the If's outputs, so its last step is never an If.
    for (std::vector<Step>& branch : step.branches) branch.back().next = step.next;
  }
}

void add_outline(const Step& step, Program& program) {
  std::vector<int>& slots = program.step_slots;
  program.order.push_back({.step = &step,
                           .next = step.next,
                           .kind = step.kind,
                           .first_slot = static_cast<int>(slots.size()),
                           .input_count = static_cast<int>(step.inputs.size()),
                           .output_count = static_cast<int>(step.outputs.size()),
                           .inferred = step.inferred && step.branches.empty()});
  for (const int slot : step.inputs)
    slots.push_back(slot == StepSlots::kNoSlot || program.is_constant(slot) ? StepSlots::kNoSlot : slot);
  slots.insert(slots.end(), step.outputs.begin(), step.outputs.end());
}

/// False if the step at the later `position` is in the other branch of an If.
bool may_run_after(const Step& step, int position) {
  for (const Step* choice = step.enclosing; choice; choice = choice->enclosing) {
    const int otherwise = choice->branches.back().front().position;
    if (step.position < otherwise && otherwise <= position && position < choice->next) return false;
  }
  return true;
}

}  // namespace

void order_steps(Program& program) {
  std::vector<Step*> order;
  number_steps(program.steps, nullptr, order);
  program.order.reserve(order.size());
  for (const Step* step : order) {
    add_outline(*step, program);
    for (const int slot : step->reads) program.uses[slot].last_read = step->position;
  }
  for (const int slot : program.outputs) program.uses[slot].last_read = SlotUse::kAfterTheRun;

  // Each branch may have a last read of its own. By slot, this is the earliest one found so far.
  std::vector<int> last_reads;
  for (const SlotUse& use : program.uses) last_reads.push_back(use.last_read);
  std::for_each(order.rbegin(), order.rend(), [&](Step* step) {
    for (const int slot : step->reads) {
      if (!may_run_after(*step, last_reads[slot])) last_reads[slot] = step->position;
    }
    if (step->inferred) return;
    std::vector<int> reads = step->reads;
    std::sort(reads.begin(), reads.end());
    for (const int slot : step->inputs) {
      const auto [first, end] = std::equal_range(reads.begin(), reads.end(), slot);
      step->is_last_reader.push_back(end - first == 1 && last_reads[slot] == step->position);
    }
  });
}

}  // namespace tercel
