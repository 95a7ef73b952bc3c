#include "runtime/plan.h"

#include <algorithm>

#include "ops/evaluate.h"
#include "runtime/band_chain.h"
#include "runtime/buffers.h"

namespace tercel {
namespace {

/// With its task and the places of its results, as measured.
constexpr size_t kBytesPerPlannedStep = 512;

/// The second half of planning: gives each tensor of a segment its place. `Buffers` knows them by their
/// numbers in the segment.
class Planner {
 public:
  Planner(const Program& program, int begin, Segment segment)
      : program_(program),
        is_first_of_main_(begin == 0 && !program.is_subgraph),
        segment_(std::move(segment)),
        buffers_(segment_.operands.size()),
        handed_on_(segment_.operands.size()),
        plan_{.is_last = !segment_.boundary,
              .charge = MemoryCharge(segment_.step_plans.size() * kBytesPerPlannedStep,
                                     MemoryCharge::Term::Session)} {
    for (int number = 0; number < std::ssize(segment_.operands); ++number) {
      const Segment::Operand& operand = segment_.operands[number];
      if (operand.tensor) buffers_.set_bytes(number, operand.tensor->bytes);
      if (operand.source == Segment::Operand::Source::Earlier)
        buffers_.of(number) = {.memory = Placement::Memory::Input, .where = operand.slot};
    }
    plan_.steps.reserve(segment_.members.size() + 1);
    plan_.in_arena.reserve(segment_.operands.size());
  }

  Plan finish() {
    for (const Segment::Member& member : segment_.members) place_step(member);
    if (segment_.boundary) add_step(*segment_.boundary, nullptr, segment_.boundary_reads, {});
    if (is_first_of_main_) claim_outputs();
    hand_on_results();
    plan_.arena_bytes = buffers_.lay_out_arena(plan_.steps);
    count_live_blocks();
    record_placements();
    if (segment_.boundary) record_releases(*segment_.boundary);
    plan_.guards = std::move(segment_.guards);
    plan_.step_plans = std::move(segment_.step_plans);
    return std::move(plan_);
  }

 private:
  void place_step(const Segment::Member& member) {
    const std::span<const int> inputs = segment_.inputs_of(member);
    const std::span<const int> outputs = segment_.outputs_of(member);
    const Sharing::Kind sharing = member.plan->sharing.kind;
    if (sharing == Sharing::Kind::OutputsInInput) return place_views(member);
    if (join_chain(member)) return;
    add_step(*member.outline->step, &member.plan->task, inputs, outputs);
    if (passes_on_bands(member)) chain_.emplace(*member.outline->step, *member.plan->bands);
    if (sharing == Sharing::Kind::InPlace) buffers_.allow_overwriting(outputs[0], inputs);
    if (sharing != Sharing::Kind::InputsInOutput) return;
    int64_t offset = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      buffers_.try_embed(inputs[i], outputs[0], offset);
      const std::shared_ptr<const KnownTensor>& part = member.plan->inputs[i];
      offset += part ? part->bytes : KnownTensor(program_.constants[member.outline->step->inputs[i]]).bytes;
    }
  }

  void place_views(const Segment::Member& member) {
    static const Task view("view", [](RunContext&) {});
    const int source = segment_.inputs_of(member)[0];
    // Profiles show where a tensor whose size depends on data takes a new shape.
    if (!is_first_of_main_ && !program_.is_subgraph && member.outline->step->op->is_view() &&
        segment_.operands[source].source == Segment::Operand::Source::Earlier) {
      add_step(*member.outline->step, &view, segment_.inputs_of(member), {});
    }
    const SmallInts& starts = member.plan->sharing.starts;
    for (size_t i = 0; i < starts.size(); ++i) {
      const int64_t offset = starts[i] == 0 ? 0 : bytes_for(member.plan->outputs[i]->info.type, starts[i]);
      const int part = segment_.outputs_of(member)[i];
      if (part != Segment::kUnplaced) buffers_.add_view(part, source, offset);
    }
  }

  bool passes_on_bands(const Segment::Member& member) const {
    const KnownTensors& outputs = member.plan->outputs;
    return member.plan->bands && outputs.size() == 1 &&
           program_.uses[member.outline->step->outputs[0]].readers == 1 &&
           BandChain::is_large(outputs[0]->bytes);
  }

  /// Merges the step into the one before it, whose result then needs no memory.
  bool join_chain(const Segment::Member& member) {
    const Step& step = *member.outline->step;
    if (!chain_ || !member.plan->bands || step.inputs[0] != chain_->last_step().outputs[0] ||
        !chain_->extend(step, *member.plan->bands, program_.threads)) {
      return false;
    }
    BandChain chain = std::move(*chain_);
    std::vector<const Step*> earlier_stages = std::move(plan_.steps.back().earlier_stages);
    if (earlier_stages.empty()) plan_.chains.emplace_back();
    plan_.chains.back() = chain.task();
    earlier_stages.push_back(plan_.steps.back().step);
    plan_.steps.pop_back();
    add_step(step, &plan_.chains.back(), segment_.inputs_of(member), segment_.outputs_of(member));
    plan_.steps.back().earlier_stages = std::move(earlier_stages);
    buffers_.of(segment_.inputs_of(member)[0]) = {};
    if (passes_on_bands(member)) chain_ = std::move(chain);
    return true;
  }

  void add_step(const Step& step, const Task* task, std::span<const int> reads, std::span<const int> writes) {
    chain_.reset();
    const auto position = static_cast<int>(plan_.steps.size());
    for (const int number : reads) buffers_.of(number).last_step = position;
    for (const int number : writes) {
      if (number != Segment::kUnplaced) buffers_.of(number) = {.first_step = position, .last_step = position};
    }
    plan_.steps.push_back({.step = &step, .task = task});
  }

  int last_read_of(int number) const {
    return number == Segment::kUnplaced ? -1 : program_.uses[segment_.operands[number].slot].last_read;
  }

  /// The position from which on the steps of later segments may run.
  int resumption() const {
    const Step* step = segment_.boundary;
    return !step ? SlotUse::kAfterTheRun : step->branches.empty() ? step->next : step->position + 1;
  }

  void claim_outputs() {
    std::vector<std::pair<int, int>> numbers_by_slot;
    for (int number = 0; number < std::ssize(segment_.operands); ++number) {
      if (last_read_of(number) == SlotUse::kAfterTheRun)
        numbers_by_slot.emplace_back(segment_.operands[number].slot, number);
    }
    std::sort(numbers_by_slot.begin(), numbers_by_slot.end());
    for (int64_t i = 0; i < std::ssize(program_.outputs); ++i) {
      const std::pair first{program_.outputs[i], 0};
      const auto found = std::lower_bound(numbers_by_slot.begin(), numbers_by_slot.end(), first);
      if (found != numbers_by_slot.end() && found->first == first.first)
        buffers_.claim_output(found->second, i);
    }
    plan_.direct_outputs.resize(program_.outputs.size());
  }

  void hand_on_results() {
    // The caller takes these outputs before the arena is used again.
    if (is_first_of_main_ && plan_.is_last) return;
    const int later = resumption();
    for (int number = 0; number < std::ssize(segment_.operands); ++number) {
      if (last_read_of(number) >= later) hand_on(number);
    }
    // A Loop, a sequence or a view may keep what it is given.
    const Step* step = segment_.boundary;
    if (!step || !step->op || (step->inferred && !step->op->is_view())) return;
    for (const int number : segment_.boundary_reads) hand_on(number);
  }

  void hand_on(int number) {
    const Segment::Operand& operand = segment_.operands[number];
    if (operand.source != Segment::Operand::Source::Here) return;
    handed_on_[number] = true;
    Buffers::Buffer& buffer = buffers_.of(number);
    const bool was_in_arena = buffer.memory == Placement::Memory::Arena;
    buffers_.claim_output(number, std::ssize(plan_.block_bytes));
    if (!was_in_arena || buffer.memory == Placement::Memory::Arena) return;
    buffer.memory = Placement::Memory::Block;
    plan_.block_bytes.push_back(buffers_.bytes_of(number));
    first_steps_of_blocks_.push_back(buffer.first_step);
  }

  void count_live_blocks() {
    if (plan_.block_bytes.empty()) return;
    std::vector<int64_t> added(plan_.steps.size());
    for (size_t i = 0; i < plan_.block_bytes.size(); ++i) {
      int64_t& bytes = added[first_steps_of_blocks_[i]];
      bytes = checked_add(bytes, plan_.block_bytes[i]);
    }
    int64_t held = 0;
    for (size_t i = 0; i < added.size(); ++i) {
      held = checked_add(held, added[i]);
      plan_.steps[i].live_bytes = checked_add(plan_.steps[i].live_bytes, held);
    }
  }

  void record_placements() {
    for (int number = 0; number < std::ssize(segment_.operands); ++number) {
      const Segment::Operand& operand = segment_.operands[number];
      if (operand.source != Segment::Operand::Source::Here) continue;
      const Buffers::Buffer& buffer = buffers_.of(number);
      if (buffer.last_step == Buffers::kNoStep && !buffer.is_output) continue;
      const KnownTensor& tensor = *operand.tensor;
      if (tensor.info.constant) {
        plan_.constants.emplace_back(operand.slot, &tensor.contents);
        continue;
      }
      if (buffer.memory == Placement::Memory::Output && program_.outputs[buffer.where] == operand.slot)
        plan_.direct_outputs[buffer.where] = plan_.in_caller.size();
      const bool in_arena = buffer.memory == Placement::Memory::Arena;
      const Placement placement{.slot = operand.slot,
                                .type = tensor.info.type,
                                .shape = &tensor.shape,
                                .size = tensor.size,
                                .memory = buffer.memory,
                                .handover = handover_of(number),
                                .where = in_arena ? 0 : buffer.where,
                                .offset = buffers_.offset_of(number) + (in_arena ? buffer.where : 0)};
      (in_arena && !handed_on_[number] ? plan_.in_arena : plan_.in_caller).push_back(placement);
    }
  }

  Placement::Handover handover_of(int number) {
    if (!handed_on_[number]) return Placement::Handover::None;
    // A part would keep the whole alive, and a Loop may gather such a part in each trip.
    return buffers_.fills_its_buffer(number) ? Placement::Handover::Shared : Placement::Handover::Copied;
  }

  void record_releases(const Step& boundary) {
    const int later = resumption();
    const auto release = [&](int slot) {
      if (slot != StepSlots::kNoSlot && !program_.is_constant(slot) && program_.uses[slot].last_read < later)
        plan_.releases.push_back(slot);
    };
    for (const Guard& guard : segment_.guards) release(guard.slot);
    for (const int slot : boundary.reads) release(slot);
    for (const int slot : boundary.outputs) release(slot);
  }

  const Program& program_;
  bool is_first_of_main_;
  Segment segment_;
  Buffers buffers_;
  /// By operand: whether it must outlive the segment.
  std::vector<bool> handed_on_;
  std::vector<int> first_steps_of_blocks_;
  Plan plan_;
  /// The plan's last step, if the next may join it.
  std::optional<BandChain> chain_;
};

}  // namespace

bool Plan::suits(std::span<const Value> slots) const {
  return std::all_of(guards.begin(), guards.end(),
                     [&](const Guard& guard) { return guard.holds_for(slots[guard.slot]); });
}

Plan make_plan(const Program& program, int begin, std::span<const Value> slots, const Plan* previous) {
  const auto slot_info = [&](int slot) {
    if (slots[slot].kind() != Value::Kind::Tensor) return ValueInfo();
    const Tensor& tensor = slots[slot].tensor();
    // With these contents, shape arithmetic goes on where an earlier segment left it.
    if (program.uses[slot].follows_from_shapes && tensor.byte_size() <= kShapeDataBytes)
      return constant_info(tensor.clone());
    return tensor_info(tensor.type(), to_dims(tensor.shape()));
  };
  const StepPlans none;
  Segment segment = trace_segment(program, begin, slot_info, previous ? previous->step_plans : none);
  return Planner(program, begin, std::move(segment)).finish();
}

Plan make_plan(const Program& program, std::vector<InputSignature> inputs) {
  const auto slot_info = [&](int slot) {
    const InputSignature& input = inputs[slot];  // A program's inputs have its first slots.
    return input.type == DataType::Undefined ? ValueInfo() : tensor_info(input.type, to_dims(input.shape));
  };
  return Planner(program, 0, trace_segment(program, 0, slot_info, {})).finish();
}

}  // namespace tercel
