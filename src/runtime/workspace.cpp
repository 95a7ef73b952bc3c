#include "runtime/workspace.h"

#include <algorithm>

#include "base/run_watch.h"
#include "ops/evaluate.h"

namespace tercel {

/// Runs the subgraphs of one step, each in a workspace that belongs to this one.
class Workspace::Subgraphs final : public SubgraphRunner {
 public:
  Subgraphs(Workspace& outer, const Step& step) : outer_(outer), step_(step) {}

  std::vector<Value> run(std::string_view attribute, std::vector<Value> inputs,
                         std::span<const Value> slots) const override {
    for (const Subgraph& graph : step_.subgraphs) {
      if (graph.attribute != attribute) continue;
      std::unique_ptr<Workspace>& inner = outer_.subgraphs_[graph.program.get()];
      if (!inner)
        inner = std::make_unique<Workspace>(*graph.program, outer_.plans_, outer_.pool_, outer_.block_pool_);
      try {
        return inner->run_as_subgraph(std::move(inputs), graph.captures, slots);
      } catch (...) {
        inner.reset();  // It holds values of this run.
        throw;
      }
    }
    fail(ErrorCode::Internal, "there is no subgraph '{}'", attribute);
  }

 private:
  Workspace& outer_;
  const Step& step_;
};

Workspace::Workspace(const Program& program, PlanCache& plans, ThreadPool& pool,
                     std::shared_ptr<BlockPool> blocks)
    : program_(program),
      plans_(plans),
      pool_(pool),
      slots_(program.constants.size()),
      output_memory_(program.outputs.size()),
      block_pool_(std::move(blocks)) {
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    if (const std::optional<Tensor>& constant = program.constants[slot].constant) slots_[slot] = *constant;
  }
}

const Plan* Workspace::unchanged_first_plan() const {
  return first_plan_ && first_plan_->suits(slots_) ? first_plan_.get() : nullptr;
}

const Plan& Workspace::choose_plan(int begin) {
  std::shared_ptr<const Plan>& plan = begin == 0 ? first_plan_ : later_plans_[begin];
  if (!plan || !plan->suits(slots_)) {
    adopted_ = nullptr;
    is_brief_ = false;
    plan = plans_.plan_for(program_, begin, slots_);
  }
  return *plan;
}

void Workspace::grow_arena(int64_t bytes) {
  // A cache that is one token longer in each run would otherwise need a new arena each time.
  const size_t roomy = std::max<size_t>(bytes, arena_.size() + arena_.size() / 8);
  arena_ = {};
  try {
    arena_ = LastingBuffer(roomy);
  } catch (const MemoryRefusal&) {
    arena_ = LastingBuffer(bytes);
  }
}

void Workspace::shrink_if_underused() {
  constexpr size_t kAlwaysKept = 16 << 20;
  constexpr size_t kMostExcess = 4;
  // Growing again costs a page fault for each page, so sizes that only vary must not set it off.
  constexpr int kMostSmallRuns = 8;
  const size_t held = arena_.size() + scratch_.size();
  const size_t used = std::exchange(arena_used_, 0) + scratch_.take_most_used();
  small_runs_ = held > kAlwaysKept && held / kMostExcess > used ? small_runs_ + 1 : 0;
  if (small_runs_ >= kMostSmallRuns) give_back_memory();
}

[[gnu::noinline]] void Workspace::give_back_memory() {
  adopted_ = nullptr;
  arena_ = {};
  scratch_ = {};
  subgraphs_.clear();
}

[[gnu::noinline]] void Workspace::adopt(const Plan& plan) {
  adopted_ = nullptr;
  if (!arena_.data() || arena_.size() < static_cast<size_t>(plan.arena_bytes)) grow_arena(plan.arena_bytes);
  for (const auto& [slot, value] : plan.constants) slots_[slot] = *value;
  for (const Placement& tensor : plan.in_arena) {
    TensorAccess::rebind(slots_[tensor.slot], tensor.type, *tensor.shape, tensor.size,
                         arena_.data() + tensor.offset);
  }
  for (const Placement& tensor : plan.in_caller)
    TensorAccess::rebind(slots_[tensor.slot], tensor.type, *tensor.shape, tensor.size, nullptr);
  adopted_ = &plan;
}

void Workspace::bind_moving_tensors(const Plan& plan) {
  using Memory = Placement::Memory;
  for (const int64_t bytes : plan.block_bytes) blocks_.push_back(block_pool_->take(bytes));
  for (const Placement& tensor : plan.in_caller) {
    const void* start = tensor.memory == Memory::Output  ? output_memory_[tensor.where]
                        : tensor.memory == Memory::Input ? slots_[tensor.where].tensor().data()
                        : tensor.memory == Memory::Block ? blocks_[tensor.where]->data()
                                                         : arena_.data();
    void* data = static_cast<std::byte*>(const_cast<void*>(start)) + tensor.offset;
    Value& value = slots_[tensor.slot];
    if (tensor.handover == Placement::Handover::None) {
      TensorAccess::repoint(value, data);
      continue;
    }
    owners_.push_back(tensor.slot);
    TensorAccess::rebind(value, tensor.type, *tensor.shape, tensor.size, data);
    if (tensor.memory == Memory::Block) TensorAccess::set_owner(value, blocks_[tensor.where]);
    if (tensor.memory == Memory::Input) TensorAccess::share_owner(value, slots_[tensor.where].tensor());
  }
}

[[gnu::noinline]] void Workspace::hand_over(const Plan& plan) {
  for (const Placement& tensor : plan.in_caller) {
    if (tensor.handover != Placement::Handover::Copied) continue;
    Value& value = slots_[tensor.slot];
    const void* source = value.tensor().data();
    block_pool_->allocate(value, tensor.type, *tensor.shape);
    copy_elements(tensor.type, source, TensorAccess::mutable_tensor(value).mutable_data(), tensor.size);
  }
}

[[gnu::flatten, gnu::noinline]] void Workspace::execute(StepObserver* observer) {
  shrink_if_underused();
  for (const Plan* plan = first_plan_.get();;) {
    arena_used_ = std::max<size_t>(arena_used_, plan->arena_bytes);
    if (plan != adopted_) adopt(*plan);
    bind_moving_tensors(*plan);
    if (observer && plan == first_plan_.get()) observer->before_steps();
    const int next = run_segment(*plan, observer);
    if (plan->is_last) break;
    if (observer) observer->after_segment(*plan, slots_);
    adopted_ = nullptr;
    for (const int slot : plan->releases) release(slot);
    if (next == std::ssize(program_.order)) break;
    plan = &choose_plan(next);
  }
  scratch_.reset();
}

int Workspace::run_segment(const Plan& plan, StepObserver* observer) {
  WatchedPool pool(pool_, RunWatch::of_caller());
  RunContext context(slots_, scratch_, pool, caches_);
  for (const PlannedStep& planned : plan.steps) {
    if (!planned.task) break;
    try {
      context.check_watches();
      context.begin_step(*planned.step);
      (*planned.task)(context);
      context.end_step();
    } catch (const Error& error) {
      rethrow_in_step(*planned.step, error);
    }
    if (observer) observer->after_step(planned, planned.task->kernel(), slots_);
  }
  if (!owners_.empty()) hand_over(plan);
  const int next = plan.is_last ? 0 : run_boundary(plan.steps.back(), context, observer);
  blocks_.clear();
  return next;
}

[[gnu::noinline]] int Workspace::run_boundary(const PlannedStep& planned, RunContext& context,
                                              StepObserver* observer) {
  const Step& step = *planned.step;
  // The step may take a sequence out of its slot, where the observer still looks for it.
  std::vector<Value> observed;
  for (size_t i = 0; observer && i < step.reads.size(); ++i) observed.push_back(slots_[step.reads[i]]);
  std::string_view kernel = step.subgraphs.empty() ? kPlainKernel : "subgraph";
  try {
    context.check_watches();
    if (!step.branches.empty()) return chosen_branch(step, slots_[step.inputs.front()]);
    for (const int slot : step.outputs) {
      if (slot != StepSlots::kNoSlot) owners_.push_back(slot);
    }
    const Subgraphs subgraphs(*this, step);
    context.begin_step(step, &subgraphs);
    if (step.inferred) {
      kernel = infer_and_run(step, context);
    } else {
      step.op->run(context);
      context.end_step();
    }
  } catch (const Error& error) {
    rethrow_in_step(step, error);
  }
  for (size_t i = 0; i < observed.size(); ++i) slots_[step.reads[i]] = observed[i];
  if (observer) observer->after_step(planned, kernel, slots_);
  return step.next;
}

std::string_view Workspace::infer_and_run(const Step& step, RunContext& context) {
  std::vector<ValueInfo> infos(step.inputs.size());
  std::vector<const ValueInfo*> inputs(step.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!context.has_input(i)) continue;
    inputs[i] = program_.is_constant(step.inputs[i]) ? &program_.constants[step.inputs[i]]
                                                     : &(infos[i] = constant_info(context.input(i)));
  }
  InferContext inferred(step.node, inputs);
  step.op->infer_types(inferred);
  step.op->infer_shapes(inferred);
  if (step.op->makes_outputs() || step.op->is_view()) {
    allocate_and_run(*step.op, inferred, context, program_.fast);
    return step.op->is_view() ? "view" : kPlainKernel;
  }
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (inferred.has_output(i))
      block_pool_->allocate(slots_[step.outputs[i]], inferred.output(i).type, inferred.output_sizes(i));
  }
  const Task task = make_task(*step.op, inferred, program_.fast);
  if (task) task(context);
  context.end_step();
  return task ? task.kernel() : "none";
}

std::vector<Value> Workspace::run_as_subgraph(std::vector<Value> inputs, std::span<const int> captures,
                                              std::span<const Value> outer_slots) {
  for (size_t i = 0; i < inputs.size(); ++i) input(i) = std::move(inputs[i]);
  for (size_t i = 0; i < captures.size(); ++i) input(inputs.size() + i) = outer_slots[captures[i]];
  for (const int slot : program_.inputs) {
    Value& value = slots_[slot];
    if (value.kind() == Value::Kind::Tensor && !is_aligned(value.tensor())) value = value.tensor().clone();
  }
  choose_first_plan();
  execute();
  std::vector<Value> results;
  results.reserve(program_.outputs.size());
  for (const int slot : program_.outputs) results.push_back(slots_[slot]);
  clear_inputs();
  clear();
  return results;
}

/// By copying, which leaves the slot the memory of its shape.
[[gnu::noinline]] void Workspace::release(int slot) {
  const Value nothing;
  slots_[slot] = nothing;
}

void Workspace::clear_inputs() {
  for (const int slot : program_.inputs) release(slot);
}

void Workspace::clear() {
  for (const int slot : owners_) release(slot);
  owners_.clear();
  caches_ = {};
  blocks_.clear();
  if (!program_.is_subgraph) block_pool_->end_run();
}

}  // namespace tercel
