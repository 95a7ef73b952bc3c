#include "runtime/step_plan.h"

#include <algorithm>
#include <string_view>

#include "ops/evaluate.h"
#include "ops/registry.h"
#include "runtime/band_chain.h"

namespace tercel {
namespace {

bool is_comparable(const Tensor& tensor) {
  return tensor.type() != DataType::String && tensor.byte_size() <= kShapeDataBytes;
}

StepPlan::Outcome outcome_of(const Operator& op, const InferContext& context) {
  bool folded = true;
  bool holds_strings = false;
  for (size_t i = 0; i < context.output_count(); ++i) {
    folded = folded && (!context.has_output(i) || context.output(i).constant);
    holds_strings = holds_strings || context.output(i).type == DataType::String;
  }
  if (folded) return StepPlan::Outcome::Folded;
  // Strings are objects, which the arena cannot hold.
  return op.makes_outputs() || holds_strings || !has_static_outputs(context)
             ? StepPlan::Outcome::DataDependent
             : StepPlan::Outcome::Sized;
}

Sharing sharing_of(const Operator& op, const InferContext& context, const KnownTensor* output, bool fast) {
  Sharing sharing;
  if (op.is_view()) {
    sharing = {Sharing::Kind::OutputsInInput, {0}};
  } else if (const auto* sharer = fast ? dynamic_cast<const SharesMemory*>(&op) : nullptr) {
    if (output && output->bytes > 0) sharing = sharer->sharing(context);
  }
  return sharing.kind == Sharing::Kind::OutputsInInput && context.constant(0) ? Sharing() : sharing;
}

bool has_large_first(const KnownTensors& tensors) {
  return !tensors.empty() && tensors[0] && BandChain::is_large(tensors[0]->bytes);
}

void prepare_step(const Operator& op, const InferContext& context, bool fast, StepPlan& plan) {
  plan.sharing = sharing_of(op, context, plan.outputs[0].get(), fast);
  if (plan.sharing.kind == Sharing::Kind::OutputsInInput) return;
  plan.task = make_task(op, context, fast);
  if (!plan.task) plan.task = Task("none", [](RunContext&) {});
  if (!fast || !(has_large_first(plan.inputs) || has_large_first(plan.outputs))) return;
  if (std::optional<BandTask> bands = op.prepare_bands(context))
    plan.bands = std::make_unique<const BandTask>(std::move(*bands));
}

}  // namespace

KnownTensor::KnownTensor(ValueInfo described)
    : info(std::move(described)),
      shape(static_shape(info).value()),
      size(element_count(shape)),
      bytes(bytes_for(info.type, size)),
      hash(static_cast<size_t>(info.type)) {
  for (const int64_t length : shape) hash = hash * 1'000'003 + length;
  if (!info.constant) return;
  contents = *info.constant;
  if (is_comparable(*info.constant)) hash ^= std::hash<std::string_view>()(raw_bytes(*info.constant));
}

bool KnownTensor::equals(const KnownTensor& other) const {
  if (this == &other) return true;
  if (hash != other.hash || contents.kind() != other.contents.kind()) return false;
  return info.constant ? describes(other.contents) : info.type == other.info.type && shape == other.shape;
}

bool KnownTensor::describes(const Value& value) const {
  if (value.kind() != Value::Kind::Tensor) return false;
  const Tensor& tensor = value.tensor();
  return tensor.type() == info.type && tensor.shape() == shape &&
         (!info.constant || (is_comparable(tensor) && raw_bytes(tensor) == raw_bytes(*info.constant)));
}

std::shared_ptr<StepPlan> plan_step(const Program& program, const Step& step, KnownTensors inputs,
                                    ModelAllowance& allowance) {
  auto plan = std::make_shared<StepPlan>();
  plan->inputs = std::move(inputs);
  SmallVector<const ValueInfo*> infos(step.inputs.size());
  for (size_t i = 0; i < infos.size(); ++i) {
    if (step.inputs[i] == StepSlots::kNoSlot) continue;
    infos[i] = plan->inputs[i] ? &plan->inputs[i]->info : &program.constants[step.inputs[i]];
  }
  InferContext context(step.node, infos);
  infer_outputs(*step.op, context);
  if (!step.node.step && has_only_small_inputs(context))
    fold_outputs(*step.op, context, kShapeDataBytes, allowance);
  plan->outcome = outcome_of(*step.op, context);
  if (plan->outcome == StepPlan::Outcome::DataDependent) return plan;

  const bool folded = plan->outcome == StepPlan::Outcome::Folded;
  plan->outputs.resize(step.outputs.size());
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (!context.has_output(i)) continue;
    ValueInfo& output = context.outputs()[i];
    plan->outputs[i] = std::make_shared<const KnownTensor>(folded ? std::move(output)
                                                                  : tensor_info(output.type, output.shape));
  }
  if (!folded) prepare_step(*step.op, context, program.fast, *plan);
  return plan;
}

}  // namespace tercel
