#include "runtime/executable.h"

#include <algorithm>
#include <chrono>

namespace tercel {
namespace {

constexpr size_t kMostPlans = 64;
constexpr std::chrono::microseconds kBriefRun{10};

bool plan_suits(const Plan& plan, Workspace& workspace) {
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    const Value& value = workspace.input(i);
    const InputSignature& planned = plan.inputs[i];
    const bool same = value.kind() == Value::Kind::Tensor
                          ? value.tensor().type() == planned.type && value.tensor().shape() == planned.shape
                          : planned.type == DataType::Undefined;
    if (!same) return false;
  }
  return true;
}

/// False if the data, and not only the shapes, may decide how much there is to do.
bool has_fixed_work(const Plan& plan) {
  return std::all_of(plan.steps.begin(), plan.steps.end(),
                     [](const PlannedStep& planned) { return planned.task && !planned.step->subgraphs; });
}

}  // namespace

/// A workspace for the length of one run. List nodes are spliced in and out, so that nothing is allocated.
class Executable::Lease {
 public:
  explicit Lease(const Executable& owner) : owner_(owner) {
    std::unique_lock lock(owner.mutex_);
    if (owner.idle_workspaces_.empty()) {
      lock.unlock();
      held_.emplace_back(owner.program_);
    } else {
      held_.splice(held_.begin(), owner.idle_workspaces_, owner.idle_workspaces_.begin());
    }
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() {
    workspace().clear();
    for (size_t i = 0; holds_inputs_ && i < owner_.program_.inputs.size(); ++i) workspace().input(i) = {};
    const std::scoped_lock lock(owner_.mutex_);
    owner_.idle_workspaces_.splice(owner_.idle_workspaces_.begin(), held_);
  }

  Workspace& workspace() { return held_.front(); }

  void bind(size_t i, const Tensor& tensor) {
    if (is_aligned(tensor)) {
      TensorAccess::rebind(workspace().input(i), tensor.type(), tensor.shape(), tensor.size(),
                           const_cast<void*>(tensor.data()));
    } else {
      bind(i, Value(tensor.clone()));
    }
  }
  /// Shares ownership, so that a value which passes through a loop's body is not copied each time.
  void bind(size_t i, const Value& value) {
    holds_inputs_ = true;
    workspace().input(i) = value.kind() == Value::Kind::Tensor ? aligned(value.tensor()) : value;
  }

 private:
  const Executable& owner_;
  std::list<Workspace> held_;
  bool holds_inputs_ = false;
};

void Executable::choose_plan(Workspace& workspace) const {
  if (workspace.plan() && plan_suits(*workspace.plan(), workspace)) return;
  std::shared_ptr<const Plan> plan;
  {
    const std::scoped_lock lock(mutex_);
    const auto suits = [&](const std::shared_ptr<const Plan>& each) { return plan_suits(*each, workspace); };
    if (const auto found = std::find_if(plans_.begin(), plans_.end(), suits); found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
      plan = plans_.front();
    }
  }
  if (!plan) {
    std::vector<InputSignature> inputs(program_.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value& value = workspace.input(i);
      if (value.kind() == Value::Kind::Tensor) inputs[i] = {value.tensor().type(), value.tensor().shape()};
    }
    plan = std::make_shared<const Plan>(make_plan(program_, std::move(inputs)));
    const std::scoped_lock lock(mutex_);
    plans_.push_front(plan);
    if (plans_.size() > kMostPlans) plans_.pop_back();
  }
  workspace.adopt(std::move(plan));
}

std::vector<Value> Executable::run_and_collect(Workspace& workspace, StepObserver* observer) const {
  choose_plan(workspace);
  const Plan& plan = *workspace.plan();
  std::vector<Value> results(program_.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const std::optional<size_t> direct = plan.direct_outputs[i];
    if (!direct) continue;
    Tensor tensor = TensorAccess::allocate(plan.in_caller[*direct].type, plan.in_caller[*direct].shape);
    workspace.set_output_memory(i, tensor.mutable_data());
    results[i] = std::move(tensor);
  }
  workspace.execute(*pool_, observer);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!plan.direct_outputs[i]) results[i] = retained(workspace.output(i));
  }
  return results;
}

std::vector<Value> Executable::run(std::span<const Value> inputs, StepObserver* observer) const {
  Lease lease(*this);
  for (size_t i = 0; i < inputs.size(); ++i) lease.bind(i, inputs[i]);
  return run_and_collect(lease.workspace(), observer);
}

std::vector<Value> Executable::run(std::span<const Tensor> inputs) const {
  Lease lease(*this);
  for (size_t i = 0; i < inputs.size(); ++i) lease.bind(i, inputs[i]);
  return run_and_collect(lease.workspace());
}

bool Executable::run_as_before(std::span<const Tensor> inputs, const RunHost& host) const {
  Lease lease(*this);
  for (size_t i = 0; i < inputs.size(); ++i) lease.bind(i, inputs[i]);
  Workspace& workspace = lease.workspace();
  const Plan* plan = workspace.plan();
  if (!plan || !plan_suits(*plan, workspace)) return false;
  const auto& direct = plan->direct_outputs;
  if (std::find(direct.begin(), direct.end(), std::nullopt) != direct.end()) return false;
  for (size_t i = 0; i < direct.size(); ++i) {
    const Placement& output = plan->in_caller[direct[i].value_or(0)];
    workspace.set_output_memory(i, host.place_output(i, output.type, output.shape));
  }
  if (workspace.is_brief()) {
    workspace.execute(*pool_);
    return true;
  }
  host.do_long_run([&] {
    const auto start = std::chrono::steady_clock::now();
    workspace.execute(*pool_);
    if (std::chrono::steady_clock::now() - start < kBriefRun && has_fixed_work(*plan)) workspace.mark_brief();
  });
  return true;
}

void Executable::run_into(std::span<const Tensor> inputs, PlaceOutput place) const {
  Lease lease(*this);
  for (size_t i = 0; i < inputs.size(); ++i) lease.bind(i, inputs[i]);
  Workspace& workspace = lease.workspace();
  choose_plan(workspace);
  const Plan& plan = *workspace.plan();
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    const std::optional<size_t> direct = plan.direct_outputs[i];
    if (!direct) continue;
    workspace.set_output_memory(i, place(i, plan.in_caller[*direct].type, plan.in_caller[*direct].shape));
  }
  workspace.execute(*pool_);
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    if (plan.direct_outputs[i]) continue;
    if (workspace.output(i).kind() != Value::Kind::Tensor) {
      place(i, DataType::Undefined, {});
      continue;
    }
    const Tensor& result = workspace.output(i).tensor();
    copy_elements(result.type(), result.data(), place(i, result.type(), result.shape()), result.size());
  }
}

}  // namespace tercel
