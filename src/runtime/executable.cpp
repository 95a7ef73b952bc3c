#include "runtime/executable.h"

#include <algorithm>
#include <chrono>

namespace tercel {
namespace {

constexpr std::chrono::microseconds kBriefRun{10};

/// An output that outlives the run. A small one is copied, so that its block stays for the next run.
Value kept_output(const Value& value) {
  constexpr size_t kMostCopiedBytes = 4096;
  const bool is_small = value.kind() == Value::Kind::Tensor && value.tensor().type() != DataType::String &&
                        value.tensor().byte_size() <= kMostCopiedBytes;
  return is_small ? value.tensor().clone() : retained(value);
}

}  // namespace

/// A workspace for the length of one run.
class Executable::Lease {
 public:
  explicit Lease(const Executable& owner)
      : owner_(owner), held_(owner.spare_workspace_.exchange(nullptr, std::memory_order_acquire)) {
    if (!held_) held_ = owner.take_idle_workspace();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() {
    if (holds_inputs_) workspace().clear_inputs();
    workspace().clear();
    if (Workspace* other = owner_.spare_workspace_.exchange(held_, std::memory_order_acq_rel))
      owner_.keep_idle(other);
  }

  Workspace& workspace() { return *held_; }

  void bind_all(std::span<const Tensor> inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) bind(i, inputs[i]);
    const size_t count = owner_.program_.inputs.size();
    for (size_t i = inputs.size(); i < count; ++i)
      bind(i, owner_.starting_values_[owner_.starting_values_.size() - (count - i)]);
  }
  void bind(size_t i, const Tensor& tensor) {
    if (is_aligned(tensor)) {
      TensorAccess::rebind(workspace().input(i), tensor.type(), tensor.shape(), tensor.size(),
                           const_cast<void*>(tensor.data()));
    } else {
      bind(i, Value(tensor.clone()));
    }
  }
  [[gnu::noinline]] void bind(size_t i, const Value& value) {
    holds_inputs_ = true;
    workspace().input(i) = value.kind() == Value::Kind::Tensor ? aligned(value.tensor()) : value;
  }

 private:
  const Executable& owner_;
  Workspace* held_;
  bool holds_inputs_ = false;
};

[[gnu::noinline]] Workspace* Executable::take_idle_workspace() const {
  std::unique_lock lock(mutex_);
  if (!idle_workspaces_.empty()) {
    Workspace* const idle = idle_workspaces_.back();
    idle_workspaces_.pop_back();
    return idle;
  }
  lock.unlock();
  auto made = std::make_unique<Workspace>(program_, plans_, *pool_, std::make_shared<BlockPool>());
  lock.lock();
  // So that the end of a run never allocates.
  idle_workspaces_.reserve(workspaces_.size() + 1);
  return workspaces_.emplace_back(std::move(made)).get();
}

[[gnu::noinline]] void Executable::keep_idle(Workspace* workspace) const {
  const std::scoped_lock lock(mutex_);
  idle_workspaces_.push_back(workspace);
}

std::vector<Value> Executable::run_and_collect(Workspace& workspace, StepObserver* observer) const {
  const Plan& plan = workspace.choose_first_plan();
  std::vector<Value> results(program_.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const std::optional<size_t> direct = plan.direct_outputs[i];
    if (!direct) continue;
    Tensor tensor = TensorAccess::allocate(plan.in_caller[*direct].type, *plan.in_caller[*direct].shape);
    workspace.set_output_memory(i, tensor.mutable_data());
    results[i] = std::move(tensor);
  }
  workspace.execute(observer);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!plan.direct_outputs[i]) results[i] = kept_output(workspace.output(i));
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
  lease.bind_all(inputs);
  return run_and_collect(lease.workspace());
}

bool Executable::run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks,
                               std::span<Cache* const> caches) const {
  Lease lease(*this);
  lease.bind_all(inputs);
  Workspace& workspace = lease.workspace();
  workspace.set_caches(caches);
  const Plan* plan = workspace.unchanged_first_plan();
  if (!plan) return false;
  const auto& direct = plan->direct_outputs;
  if (std::find(direct.begin(), direct.end(), std::nullopt) != direct.end()) return false;
  for (size_t i = 0; i < direct.size(); ++i) {
    const Placement& output = plan->in_caller[direct[i].value_or(0)];
    workspace.set_output_memory(i, hooks.place_output(i, output.type, *output.shape));
  }
  if (workspace.is_brief()) {
    workspace.execute();
    return true;
  }
  hooks.do_long_run([&] {
    const auto start = std::chrono::steady_clock::now();
    workspace.execute();
    // With a second segment, the data may decide how much there is to do.
    if (std::chrono::steady_clock::now() - start < kBriefRun && plan->is_last) workspace.mark_brief();
  });
  return true;
}

void Executable::run_into(std::span<const Tensor> inputs, PlaceOutput place,
                          std::span<Cache* const> caches) const {
  Lease lease(*this);
  lease.bind_all(inputs);
  Workspace& workspace = lease.workspace();
  workspace.set_caches(caches);
  const Plan& plan = workspace.choose_first_plan();
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    const std::optional<size_t> direct = plan.direct_outputs[i];
    if (!direct) continue;
    workspace.set_output_memory(i, place(i, plan.in_caller[*direct].type, *plan.in_caller[*direct].shape));
  }
  workspace.execute();
  for (size_t i = 0; i < program_.outputs.size(); ++i) {
    if (plan.direct_outputs[i]) continue;
    if (workspace.output(i).kind() != Value::Kind::Tensor) {
      place(i, DataType::Undefined, {});
      continue;
    }
    const Tensor& result = workspace.output(i).tensor();
    if (void* memory = place(i, result.type(), result.shape()))
      copy_elements(result.type(), result.data(), memory, result.size());
  }
}

}  // namespace tercel
