#include "profile/measure/describe_steps.h"

#include <algorithm>
#include <map>

#include "ops/evaluate.h"
#include "optimize/narrow.h"
#include "optimize/nodes.h"
#include "runtime/executable.h"
#include "steps/fused.h"

namespace tercel {
namespace {

TensorLayout layout_of_info(const ValueInfo& info) {
  std::optional<Shape> shape = static_shape(info);
  return shape ? TensorLayout{info.type, std::move(*shape)} : TensorLayout();
}

class StepDescriber final : public StepObserver {
 public:
  StepDescriber(const Program& program, std::vector<DescribedStep>& steps)
      : program_(program), steps_(steps) {}

  void after_step(const PlannedStep& planned, std::string_view kernel,
                  std::span<const Value> slots) override {
    slots_ = slots;
    std::vector<const Step*> stages = planned.earlier_stages;
    stages.push_back(planned.step);
    const StepBytes bytes = kernel == "none" ? StepBytes() : bytes_moved(planned, stages, program_, slots);
    StepProfile step{.name = stages.front()->node.origins.front(),
                     .type = std::string(familiar_type(stages.front()->node)),
                     .kernel = std::string(kernel),
                     .flops = flops_of_stages(stages),
                     .bytes = bytes.moved,
                     .live_bytes = planned.live_bytes + held_bytes_during(planned)};
    for (const Step* stage : stages) {
      for (const std::string& node : stage->node.origins) {
        if (std::find(step.nodes.begin(), step.nodes.end(), node) == step.nodes.end())
          step.nodes.push_back(node);
      }
      if (step.dynamic_cause.empty()) step.dynamic_cause = stage->dynamic_cause;
      // A later stage's first input is the result of the one before.
      add_layouts(std::span(stage->inputs).subspan(stage == stages.front() ? 0 : 1), step.inputs);
    }
    add_layouts(planned.step->outputs, step.outputs);
    const bool multiplies_bytes = std::ranges::any_of(stages, [](const Step* stage) {
      const EpilogueSpec* epilogue = epilogue_of(&stage->node);
      return epilogue ? epilogue->integers.has_value() : is_integer_product(stage->node);
    });
    steps_.push_back({std::move(step), bytes, planned.step->position, multiplies_bytes});
  }

  void after_segment(const Plan& plan, std::span<const Value> slots) override {
    for (const Placement& tensor : plan.in_caller) {
      if (tensor.handover != Placement::Handover::None &&
          TensorAccess::keeps_memory_alive(slots[tensor.slot].tensor()) &&
          tensor.memory != Placement::Memory::Input)
        hold(tensor.slot, slots[tensor.slot]);
    }
  }

 private:
  /// Unknown for what is not a tensor. A packed constant is in no slot.
  ValueInfo info_in_slot(int slot) const {
    if (slots_[slot].kind() == Value::Kind::Tensor) return constant_info(slots_[slot].tensor());
    return program_.constants[slot];
  }

  void add_layouts(std::span<const int> slots, std::vector<TensorLayout>& layouts) const {
    for (const int slot : slots) {
      if (slot != StepSlots::kNoSlot) layouts.push_back(layout_of_info(info_in_slot(slot)));
    }
  }

  std::optional<int64_t> flops_of_stages(std::span<const Step* const> stages) const {
    if (!stages.front()->subgraphs.empty()) return std::nullopt;
    if (!stages.front()->inferred) return 0;
    int64_t multiply_adds = 0;
    ValueInfo passed_on;
    for (const Step* stage : stages) {
      std::vector<ValueInfo> infos(stage->inputs.size());
      std::vector<const ValueInfo*> inputs(infos.size());
      for (size_t i = 0; i < infos.size(); ++i) {
        if (stage->inputs[i] == StepSlots::kNoSlot) continue;
        infos[i] = i == 0 && stage != stages.front() ? passed_on : info_in_slot(stage->inputs[i]);
        inputs[i] = &infos[i];
      }
      InferContext context(stage->node, inputs);
      infer_outputs(*stage->op, context);
      multiply_adds = checked_add(multiply_adds, stage->op->multiply_adds(context).value());
      passed_on = context.output(0);
    }
    return checked_mul(multiply_adds, 2);
  }

  void hold(int slot, const Value& value) {
    held_bytes_.hold(held_.emplace(program_.uses[slot].last_read, value)->second);
  }

  /// What the step's plan does not count: the values of earlier segments, and results that it sized itself.
  int64_t held_bytes_during(const PlannedStep& planned) {
    // A view takes over from the value that it is a view of.
    const bool holds_outputs = !planned.task || planned.task->kernel() == "view";
    const Step& first = planned.earlier_stages.empty() ? *planned.step : *planned.earlier_stages.front();
    for (; !held_.empty() && held_.begin()->first < first.position; held_.erase(held_.begin()))
      held_bytes_.release(held_.begin()->second);
    for (const int slot : planned.step->outputs) {
      if (holds_outputs && slot != StepSlots::kNoSlot) hold(slot, slots_[slot]);
    }
    return held_bytes_.total();
  }

  const Program& program_;
  std::vector<DescribedStep>& steps_;
  std::span<const Value> slots_;
  /// By the position of their last reader.
  std::multimap<int, Value> held_;
  HeldBytes held_bytes_;
};

}  // namespace

std::vector<DescribedStep> describe_steps(const BoundRun& bound) {
  std::vector<DescribedStep> steps;
  StepDescriber describer(bound.executable.program(), steps);
  bound.run(&describer);
  return steps;
}

}  // namespace tercel
