#include "runtime/plan.h"

#include <algorithm>

#include "base/aligned_buffer.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "runtime/arena.h"
#include "runtime/band_chain.h"

namespace tercel {
namespace {

constexpr int kNoStep = -1;

class Planner {
 public:
  Planner(const Program& program, std::vector<InputSignature> inputs)
      : program_(program), slots_(program.constants.size()), plan_{.inputs = std::move(inputs)} {
    for (size_t slot = 0; slot < slots_.size(); ++slot) slots_[slot].buffer = static_cast<int>(slot);
    for (size_t i = 0; i < plan_.inputs.size(); ++i) {
      const InputSignature& input = plan_.inputs[i];
      Slot& slot = slots_[program.inputs[i]];
      slot.memory = Placement::Memory::Input;
      slot.where = static_cast<int64_t>(i);
      // Strings are objects, which the arena cannot hold.
      if (input.type != DataType::Undefined && input.type != DataType::String) {
        slot.info = tensor_info(input.type, to_dims(input.shape));
      }
    }
  }

  Plan finish() {
    for (const Step& step : program_.steps) {
      try {
        schedule(step);
      } catch (const Error& error) {
        rethrow_in_step(step, error);
      }
    }
    claim_outputs();
    lay_out_arena();
    record_placements();
    return std::move(plan_);
  }

 private:
  struct Slot {
    /// Unknown for the program's constants, and for what only the run will tell.
    ValueInfo info;
    /// The slot whose memory this one is: itself, unless it is a view. The members below count only there.
    int buffer = 0;
    Placement::Memory memory = Placement::Memory::Arena;
    int64_t where = 0;
    int first_step = kNoStep;
    int last_step = kNoStep;
    bool late = false;
    bool is_output = false;
  };

  const ValueInfo& info_of(int slot) const {
    return program_.constants[slot].kind != TypeKind::Unknown ? program_.constants[slot] : slots_[slot].info;
  }

  void schedule(const Step& step) {
    std::vector<const ValueInfo*> inputs;
    bool known = step.inferred;
    for (const int slot : step.inputs) {
      inputs.push_back(slot == StepSlots::kNoSlot ? nullptr : &info_of(slot));
      known = known && (!inputs.back() || inputs.back()->kind != TypeKind::Unknown);
    }
    if (!known) return add_step(step, {});

    InferContext context(step.node, inputs);
    infer_outputs(*step.op, context);
    if (step.node.domain != kInternalDomain && has_only_small_inputs(context)) {
      fold_outputs(*step.op, context, kShapeDataBytes);
    }
    bool folded = true;
    bool holds_strings = false;
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      folded = folded && (!context.has_output(i) || context.output(i).constant);
      holds_strings = holds_strings || context.output(i).type == DataType::String;
    }
    if (!folded && (step.op->makes_outputs() || holds_strings || !has_static_outputs(context))) {
      return add_step(step, {});
    }

    if (!folded && step.op->is_view() && !context.constant(0)) {
      slots_[step.outputs.front()].buffer = slots_[step.inputs.front()].buffer;
    } else if (!folded && !join_chain(step, context)) {
      Task task = make_task(*step.op, context, program_.fast);
      add_step(step, task ? std::move(task) : [](RunContext&) {});
      start_chain(step, context);
    }
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (!context.has_output(i)) continue;
      ValueInfo& output = context.outputs()[i];
      slots_[step.outputs[i]].info =
          folded ? std::move(output) : tensor_info(output.type, std::move(output.shape));
    }
  }

  bool passes_on_bands(const Step& step, const InferContext& context) const {
    return program_.fast && step.outputs.size() == 1 && context.has_output(0) &&
           program_.readers[step.outputs[0]] == 1 && context.output(0).type == DataType::Float32 &&
           BandChain::is_large(checked_mul(element_count(context.output_sizes(0)), sizeof(float)));
  }

  void start_chain(const Step& step, const InferContext& context) {
    if (!passes_on_bands(step, context)) return;
    if (std::optional<BandTask> bands = step.op->prepare_bands(context))
      chain_.emplace(step, std::move(*bands));
  }

  /// Merges the step into the one before it, whose result then needs no memory.
  bool join_chain(const Step& step, const InferContext& context) {
    if (!chain_ || step.inputs.empty() || step.inputs[0] != chain_->last_step().outputs[0]) return false;
    std::optional<BandTask> bands = step.op->prepare_bands(context);
    if (!bands || !chain_->extend(step, std::move(*bands), program_.threads)) return false;
    BandChain chain = std::move(*chain_);
    plan_.steps.pop_back();
    add_step(step, chain.task());
    slots_[step.inputs[0]].first_step = slots_[step.inputs[0]].last_step = kNoStep;
    if (passes_on_bands(step, context)) chain_ = std::move(chain);
    return true;
  }

  void add_step(const Step& step, Task task) {
    chain_.reset();
    const auto position = static_cast<int>(plan_.steps.size());
    for (const int slot : step.reads) slots_[slots_[slot].buffer].last_step = position;
    for (const int slot : step.outputs) {
      if (slot == StepSlots::kNoSlot) continue;
      slots_[slot].first_step = slots_[slot].last_step = position;
      slots_[slot].late = !task;
    }
    plan_.steps.push_back({.step = &step, .task = std::move(task)});
  }

  /// Lets each output's step write straight into the caller's memory, where no other output has that buffer.
  void claim_outputs() {
    for (size_t i = 0; i < program_.outputs.size(); ++i) {
      Slot& buffer = slots_[slots_[program_.outputs[i]].buffer];
      const bool is_free = buffer.first_step != kNoStep && !buffer.late && !buffer.is_output;
      buffer.is_output = true;
      if (!is_free) continue;
      buffer.memory = Placement::Memory::Output;
      buffer.where = static_cast<int64_t>(i);
    }
  }

  void lay_out_arena() {
    std::vector<std::vector<int>> ending(plan_.steps.size());
    ArenaLayout arena(kAlignment);
    const auto bytes_of = [&](int slot) {
      const ValueInfo& info = slots_[slot].info;
      return checked_mul(element_count(static_shape(info).value_or(Shape())),
                         static_cast<int64_t>(element_size(info.type)));
    };
    for (size_t position = 0; position < plan_.steps.size(); ++position) {
      for (const int slot : plan_.steps[position].step->outputs) {
        if (slot == StepSlots::kNoSlot) continue;
        Slot& buffer = slots_[slot];
        if (buffer.late) plan_.late_slots.push_back(slot);
        if (buffer.is_output) continue;
        if (buffer.late) {
          plan_.steps[buffer.last_step].releases.push_back(slot);
        } else {
          buffer.where = arena.place(bytes_of(slot));
          ending[buffer.last_step].push_back(slot);
        }
      }
      for (const int slot : ending[position]) arena.release(slots_[slot].where, bytes_of(slot));
    }
    plan_.arena_bytes = arena.size();
  }

  void record_placements() {
    plan_.direct_outputs.resize(program_.outputs.size());
    for (int slot = 0; slot < std::ssize(slots_); ++slot) {
      const ValueInfo& info = slots_[slot].info;
      const Slot& buffer = slots_[slots_[slot].buffer];
      const bool is_needed = buffer.last_step != kNoStep || buffer.is_output;
      const bool is_input = buffer.memory == Placement::Memory::Input && slots_[slot].buffer == slot;
      const std::optional<Shape> shape = is_needed && !is_input ? static_shape(info) : std::nullopt;
      if (!shape) continue;
      if (info.constant) {
        plan_.constants.emplace_back(slot, *info.constant);
        continue;
      }
      if (buffer.memory == Placement::Memory::Output && program_.outputs[buffer.where] == slot) {
        plan_.direct_outputs[buffer.where] = plan_.in_caller.size();
      }
      (buffer.memory == Placement::Memory::Arena ? plan_.in_arena : plan_.in_caller)
          .push_back({slot, info.type, *shape, element_count(*shape), buffer.memory, buffer.where});
    }
  }

  const Program& program_;
  std::vector<Slot> slots_;
  Plan plan_;
  /// The plan's last step, if the next may join it.
  std::optional<BandChain> chain_;
};

}  // namespace

Plan make_plan(const Program& program, std::vector<InputSignature> inputs) {
  return Planner(program, std::move(inputs)).finish();
}

}  // namespace tercel
