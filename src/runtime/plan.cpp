#include "runtime/plan.h"

#include <algorithm>

#include "ops/common/sharing.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "runtime/band_chain.h"
#include "runtime/buffers.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr int kNoStep = Buffers::kNoStep;
/// With its task and the places of its results, as measured.
constexpr size_t kBytesPerPlannedStep = 512;

class Planner {
 public:
  Planner(const Program& program, std::vector<InputSignature> inputs)
      : program_(program),
        infos_(program.constants.size()),
        buffers_(infos_.size()),
        plan_{.inputs = std::move(inputs),
              .charge =
                  MemoryCharge(program.steps.size() * kBytesPerPlannedStep, MemoryCharge::Term::Session)} {
    for (size_t i = 0; i < plan_.inputs.size(); ++i) {
      const InputSignature& input = plan_.inputs[i];
      buffers_.of(program.inputs[i]) = {.memory = Placement::Memory::Input, .where = static_cast<int64_t>(i)};
      // Strings are objects, which the arena cannot hold.
      if (input.type != DataType::Undefined && input.type != DataType::String) {
        infos_[program.inputs[i]] = tensor_info(input.type, to_dims(input.shape));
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
    for (int64_t i = 0; i < std::ssize(program_.outputs); ++i) buffers_.claim_output(program_.outputs[i], i);
    plan_.arena_bytes = buffers_.lay_out_arena(plan_.steps);
    record_late_slots();
    record_placements();
    return std::move(plan_);
  }

 private:
  const ValueInfo& info_of(int slot) const {
    return program_.constants[slot].kind != TypeKind::Unknown ? program_.constants[slot] : infos_[slot];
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
      fold_outputs(*step.op, context, kShapeDataBytes, allowance_);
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

    if (!folded) place_step(step, context);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (!context.has_output(i)) continue;
      ValueInfo& output = context.outputs()[i];
      infos_[step.outputs[i]] =
          folded ? std::move(output) : tensor_info(output.type, std::move(output.shape));
    }
  }

  static int64_t bytes_of(const InferContext& context, int64_t elements, size_t output = 0) {
    return bytes_for(context.output(output).type, elements);
  }

  Sharing sharing_of(const Step& step, const InferContext& context) const {
    if (step.op->is_view()) return {Sharing::Kind::OutputsInInput, {0}};
    const auto* op = program_.fast ? dynamic_cast<const SharesMemory*>(step.op.get()) : nullptr;
    return op && context.has_output(0) && buffers_.bytes_of(step.outputs[0]) > 0 ? op->sharing(context)
                                                                                 : Sharing();
  }

  /// For a step whose shapes are all known.
  void place_step(const Step& step, const InferContext& context) {
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (!context.has_output(i)) continue;
      buffers_.set_bytes(step.outputs[i], bytes_of(context, element_count(context.output_sizes(i)), i));
    }
    const Sharing sharing = sharing_of(step, context);
    if (sharing.kind == Sharing::Kind::OutputsInInput && !context.constant(0)) {
      for (size_t i = 0; i < sharing.starts.size(); ++i) {
        buffers_.add_view(step.outputs[i], step.inputs[0], bytes_of(context, sharing.starts[i]));
      }
      return;
    }
    if (join_chain(step, context)) return;
    Task task = make_task(*step.op, context, program_.fast);
    add_step(step, task ? std::move(task) : Task("none", [](RunContext&) {}));
    start_chain(step, context);
    if (sharing.kind == Sharing::Kind::InPlace) buffers_.allow_overwriting(step.outputs[0], step.inputs);
    if (sharing.kind == Sharing::Kind::InputsInOutput) embed_inputs(step, context);
  }

  void embed_inputs(const Step& step, const InferContext& context) {
    int64_t offset = 0;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      buffers_.try_embed(step.inputs[i], step.outputs[0], offset);
      offset += bytes_of(context, element_count(context.sizes(i)));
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
    std::vector<const Step*> earlier_stages = std::move(plan_.steps.back().earlier_stages);
    earlier_stages.push_back(plan_.steps.back().step);
    plan_.steps.pop_back();
    add_step(step, chain.task());
    plan_.steps.back().earlier_stages = std::move(earlier_stages);
    buffers_.of(step.inputs[0]) = {};
    if (passes_on_bands(step, context)) chain_ = std::move(chain);
    return true;
  }

  void add_step(const Step& step, Task task) {
    chain_.reset();
    const auto position = static_cast<int>(plan_.steps.size());
    for (const int slot : step.reads) buffers_.of(slot).last_step = position;
    for (const int slot : step.outputs) {
      if (slot == StepSlots::kNoSlot) continue;
      buffers_.of(slot) = {.first_step = position, .last_step = position, .late = !task};
    }
    plan_.steps.push_back({.step = &step, .task = std::move(task)});
  }

  void record_late_slots() {
    for (const PlannedStep& planned : plan_.steps) {
      for (const int slot : planned.step->outputs) {
        if (planned.task || slot == StepSlots::kNoSlot) continue;
        plan_.late_slots.push_back(slot);
        const Buffers::Buffer& buffer = buffers_.of(slot);
        if (!buffer.is_output) plan_.steps[buffer.last_step].releases.push_back(slot);
      }
    }
  }

  void record_placements() {
    plan_.direct_outputs.resize(program_.outputs.size());
    for (int slot = 0; slot < std::ssize(infos_); ++slot) {
      const ValueInfo& info = infos_[slot];
      const Buffers::Buffer& buffer = buffers_.of(slot);
      const bool is_needed = buffer.last_step != kNoStep || buffer.is_output;
      const bool is_input =
          buffer.memory == Placement::Memory::Input && program_.inputs[buffer.where] == slot;
      const std::optional<Shape> shape = is_needed && !is_input ? static_shape(info) : std::nullopt;
      if (!shape) continue;
      if (info.constant) {
        plan_.constants.emplace_back(slot, *info.constant);
        continue;
      }
      if (buffer.memory == Placement::Memory::Output && program_.outputs[buffer.where] == slot) {
        plan_.direct_outputs[buffer.where] = plan_.in_caller.size();
      }
      Placement placement{slot, info.type, *shape, element_count(*shape), buffer.memory, buffer.where};
      const bool in_arena = buffer.memory == Placement::Memory::Arena;
      (in_arena ? placement.where : placement.offset) += buffers_.offset_of(slot);
      (in_arena ? plan_.in_arena : plan_.in_caller).push_back(std::move(placement));
    }
  }

  const Program& program_;
  /// By slot. Unknown for the program's constants, and for what only the run will tell.
  std::vector<ValueInfo> infos_;
  Buffers buffers_;
  Plan plan_;
  ModelAllowance allowance_;
  /// The plan's last step, if the next may join it.
  std::optional<BandChain> chain_;
};

}  // namespace

Plan make_plan(const Program& program, std::vector<InputSignature> inputs) {
  return Planner(program, std::move(inputs)).finish();
}

}  // namespace tercel
