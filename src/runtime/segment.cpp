#include "runtime/segment.h"

#include <deque>
#include <unordered_map>

namespace tercel {
namespace {

using SharedTensor = std::shared_ptr<const KnownTensor>;

const SharedTensor kNoTensor;

class SegmentTracer {
 public:
  SegmentTracer(const Program& program, int begin, SlotInfo slot_info, const StepPlans& previous)
      : program_(program), begin_(begin), slot_info_(slot_info), previous_(previous) {
    segment_.step_plans.reserve(previous.size());
    segment_.members.reserve(previous.size());
    segment_.operands.reserve(previous.size());
    segment_.arguments.reserve(2 * previous.size());
    folded_.reserve(previous.size());
    segment_.operands.emplace_back();
  }

  Segment trace() {
    for (int position = begin_; position < std::ssize(program_.order) && !segment_.boundary;) {
      const StepOutline& outline = program_.order[position];
      try {
        position = outline.inferred ? follow_step(outline, position - begin_) : follow_branch(*outline.step);
      } catch (const Error& error) {
        rethrow_in_step(*outline.step, error);
      }
    }
    const int end = segment_.boundary ? segment_.boundary->position : SlotUse::kAfterTheRun;
    for (const int slot : folded_) {
      if (program_.uses[slot].last_read >= end) operand_of(slot);
    }
    segment_.guards.assign(guards_.begin(), guards_.end());
    return std::move(segment_);
  }

 private:
  static constexpr size_t kPageSlots = 128;

  struct SlotState {
    /// Null until the slot is first seen.
    const SharedTensor* tensor = nullptr;
    /// A folded value becomes an operand only if the run needs it.
    int operand = Segment::kUnplaced;
  };

  SlotState& state_of(int slot) {
    const auto page = static_cast<size_t>(slot) / kPageSlots;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (pages_[page].empty()) pages_[page].resize(kPageSlots);
    return pages_[page][slot % kPageSlots];
  }

  int operand_of(int slot, Segment::Operand::Source source = Segment::Operand::Source::Here) {
    if (slot == StepSlots::kNoSlot) return Segment::kUnplaced;
    SlotState& state = state_of(slot);
    if (state.tensor && state.operand == Segment::kUnplaced) {
      state.operand = static_cast<int>(segment_.operands.size());
      segment_.operands.push_back({slot, source, state.tensor->get()});
    }
    return state.operand;
  }

  const SharedTensor& tensor_in(int slot) {
    SlotState& state = state_of(slot);
    if (!state.tensor) {
      state.tensor = &add_guard(slot);
      operand_of(slot, Segment::Operand::Source::Earlier);
    }
    return *state.tensor;
  }

  const SharedTensor& add_guard(int slot) {
    ValueInfo info = slot_info_(slot);
    SharedTensor tensor;
    if (info.kind == TypeKind::Tensor && info.type != DataType::String) {
      // The caches of all layers have one shape.
      const SharedTensor& before = guards_.empty() ? kNoTensor : guards_.back().tensor;
      const bool repeats = before && !before->info.constant && !info.constant &&
                           before->info.type == info.type && before->info.shape == info.shape;
      if (repeats) {
        tensor = before;
      } else {
        tensor = std::make_shared<const KnownTensor>(std::move(info));
      }
    }
    return guards_.emplace_back(Guard{slot, std::move(tensor)}).tensor;
  }

  /// For a step that is not inferred. These three return the position at which to go on.
  int follow_branch(const Step& step) {
    if (step.branches.empty()) return end_at(step);
    const int slot = step.inputs.front();
    if (const std::optional<Tensor>& constant = program_.constants[slot].constant)
      return chosen_branch(step, *constant);
    const SharedTensor& condition = tensor_in(slot);
    return condition && condition->info.constant ? chosen_branch(step, condition->contents) : end_at(step);
  }

  int follow_step(const StepOutline& outline, size_t index) {
    const std::span<const int> slots =
        std::span(program_.step_slots)
            .subspan(outline.first_slot, outline.input_count + outline.output_count);
    inputs_.resize(outline.input_count);
    for (int i = 0; i < outline.input_count; ++i) {
      inputs_[i] = slots[i] == StepSlots::kNoSlot ? &kNoTensor : &tensor_in(slots[i]);
      if (slots[i] != StepSlots::kNoSlot && !*inputs_[i]) return end_at(*outline.step);
    }
    segment_.step_plans.resize(index);
    const StepPlan& plan = *segment_.step_plans.emplace_back(plan_for(outline, index));
    if (plan.outcome == StepPlan::Outcome::DataDependent) return end_at(*outline.step);
    for (int i = 0; i < outline.output_count; ++i) {
      const int slot = slots[outline.input_count + i];
      if (slot == StepSlots::kNoSlot) continue;
      state_of(slot).tensor = &plan.outputs[i];
      if (plan.outcome == StepPlan::Outcome::Folded) folded_.push_back(slot);
    }
    if (plan.outcome == StepPlan::Outcome::Sized) {
      segment_.members.push_back({&outline, &plan, segment_.arguments.size()});
      for (const int slot : slots) segment_.arguments.push_back(operand_of(slot));
    }
    return outline.next;
  }

  int end_at(const Step& step) {
    segment_.boundary = &step;
    for (const int slot : step.reads) segment_.boundary_reads.push_back(operand_of(slot));
    return step.next;
  }

  /// `plan` must be for a step of the current one's kind.
  bool suits_inputs(const StepPlan& plan) const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (plan.inputs[i] != *inputs_[i] && !plan.inputs[i]->equals(**inputs_[i])) return false;
    }
    return true;
  }

  std::shared_ptr<const StepPlan> plan_for(const StepOutline& outline, size_t index) {
    if (index < previous_.size() && previous_[index] && suits_inputs(*previous_[index]))
      return previous_[index];
    if (outline.kind == Step::kNoKind) return plan_anew(*outline.step);

    auto hash = static_cast<size_t>(outline.kind);
    for (const SharedTensor* input : inputs_) hash = hash * 1'000'033 + (*input ? (*input)->hash : 0);
    Repeat& repeat = repeats_[hash];
    if (repeat.kind != outline.kind || !suits_inputs(*repeat.plan))
      repeat = {outline.kind, plan_anew(*outline.step)};
    return repeat.plan;
  }

  std::shared_ptr<const StepPlan> plan_anew(const Step& step) {
    KnownTensors inputs;
    for (const SharedTensor* input : inputs_) inputs.push_back(*input);
    const std::shared_ptr<StepPlan> plan = plan_step(program_, step, std::move(inputs), allowance_);
    for (SharedTensor& output : plan->outputs) {
      if (!output) continue;
      const SharedTensor& first = tensors_.try_emplace(output->hash, output).first->second;
      if (first->equals(*output)) output = first;
    }
    return plan;
  }

  struct Repeat {
    int kind = Step::kNoKind;
    std::shared_ptr<const StepPlan> plan;
  };

  const Program& program_;
  int begin_;
  SlotInfo slot_info_;
  const StepPlans& previous_;
  Segment segment_;
  /// By slot. A page is filled when one of its slots is first seen.
  std::vector<std::vector<SlotState>> pages_;
  /// A deque, because the states point into it.
  std::deque<Guard> guards_;
  std::vector<int> folded_;
  /// Of the current step.
  std::vector<const SharedTensor*> inputs_;
  /// By a hash of the kind and the inputs.
  std::unordered_map<size_t, Repeat> repeats_;
  /// By hash. Equal results are one object, which spares memory and makes comparing them quick.
  std::unordered_map<size_t, SharedTensor> tensors_;
  ModelAllowance allowance_;
};

}  // namespace

bool Guard::holds_for(const Value& value) const {
  if (tensor) return tensor->describes(value);
  return value.kind() != Value::Kind::Tensor || value.tensor().type() == DataType::String;
}

Segment trace_segment(const Program& program, int begin, SlotInfo slot_info, const StepPlans& previous) {
  return SegmentTracer(program, begin, slot_info, previous).trace();
}

}  // namespace tercel
