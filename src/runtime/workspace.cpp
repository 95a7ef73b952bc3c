#include "runtime/workspace.h"

#include "base/run_watch.h"
#include "base/text.h"
#include "ops/evaluate.h"

namespace tercel {

Workspace::Workspace(const Program& program)
    : program_(program), slots_(program.constants.size()), output_memory_(program.outputs.size()) {
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (const std::optional<Tensor>& constant = program.constants[slot].constant) slots_[slot] = *constant;
  }
}

void Workspace::adopt(std::shared_ptr<const Plan> plan) {
  plan_.reset();
  is_brief_ = false;
  if (!arena_.data() || arena_.size() < static_cast<size_t>(plan->arena_bytes)) {
    arena_ = {};
    arena_ = LastingBuffer(plan->arena_bytes);
  }
  for (const auto& [slot, value] : plan->constants) slots_[slot] = value;
  for (const Placement& tensor : plan->in_arena) {
    TensorAccess::rebind(slots_[tensor.slot], tensor.type, tensor.shape, tensor.size,
                         arena_.data() + tensor.where);
  }
  for (const Placement& tensor : plan->in_caller) {
    TensorAccess::rebind(slots_[tensor.slot], tensor.type, tensor.shape, tensor.size, nullptr);
  }
  plan_ = std::move(plan);
}

void Workspace::execute(ThreadPool& pool, StepObserver* observer) {
  for (const Placement& tensor : plan_->in_caller) {
    void* data = tensor.memory == Placement::Memory::Output
                     ? output_memory_[tensor.where]
                     : const_cast<void*>(input(tensor.where).tensor().data());
    TensorAccess::repoint(slots_[tensor.slot], static_cast<std::byte*>(data) + tensor.offset);
  }
  RunContext context(slots_, scratch_, pool);
  if (observer) observer->before_steps();
  for (const PlannedStep& planned : plan_->steps) {
    std::string_view kernel = planned.task.kernel();
    try {
      RunWatch::check();
      context.begin_step(*planned.step, planned.step->subgraphs.get());
      if (planned.task) {
        planned.task(context);
        context.end_step();
      } else {
        kernel = run_late(*planned.step, context);
      }
    } catch (const Error& error) {
      rethrow_in_step(*planned.step, error);
    }
    if (observer) observer->after_step(planned, kernel, slots_);
    for (const int slot : planned.releases) slots_[slot] = {};
  }
  scratch_.reset();
}

std::string_view Workspace::run_late(const Step& step, RunContext& context) {
  if (!step.inferred) {
    step.op->run(context);
    context.end_step();
    return step.subgraphs ? "subgraph" : kPlainKernel;
  }
  std::vector<ValueInfo> infos(step.inputs.size());
  std::vector<const ValueInfo*> inputs(step.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!context.has_input(i)) continue;
    const ValueInfo& constant = program_.constants[step.inputs[i]];
    inputs[i] =
        constant.kind != TypeKind::Unknown ? &constant : &(infos[i] = constant_info(context.input(i)));
  }
  InferContext inferred(step.node, inputs);
  step.op->infer_types(inferred);
  step.op->infer_shapes(inferred);
  if (step.op->makes_outputs() || step.op->is_view()) {
    allocate_and_run(*step.op, inferred, context, program_.fast);
    return step.op->is_view() ? "view" : kPlainKernel;
  }
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (!inferred.has_output(i)) continue;
    slots_[step.outputs[i]] = late_memory_.allocate(inferred.output(i).type, inferred.output_sizes(i));
  }
  const Task task = make_task(*step.op, inferred, program_.fast);
  if (task) task(context);
  context.end_step();
  return task ? task.kernel() : "none";
}

void Workspace::clear() {
  if (!plan_) return;
  for (const int slot : plan_->late_slots) slots_[slot] = {};
  late_memory_.end_run();
}

}  // namespace tercel
