#include "ops/evaluate.h"

#include "base/memory_charge.h"
#include "base/run_watch.h"
#include "base/work.h"

namespace tercel {
namespace {

bool all_ranks_known(const InferContext& context) {
  for (size_t i = 0; i < context.input_count(); ++i) {
    if (context.has_input(i) && context.input(i).kind == TypeKind::Tensor && !context.input(i).shape)
      return false;
  }
  return true;
}

/// Set if shapes alone decide all that the node reads.
std::optional<Causes> causes_of_contents(const InferContext& context) {
  Causes causes;
  for (size_t i = 0; i < context.input_count(); ++i) {
    if (!context.has_input(i) || context.constant(i)) continue;
    const std::optional<Causes>& more = context.input(i).content_causes;
    if (!more) return std::nullopt;
    merge_causes(causes, *more);
  }
  return causes.empty() ? std::nullopt : std::optional(causes);
}

Causes causes_of_unknown_rank(const InferContext& context) {
  Causes causes;
  for (size_t i = 0; i < context.input_count(); ++i) {
    if (context.has_input(i)) merge_causes(causes, shape_causes(context.input(i)));
  }
  return causes.empty() ? context.data_causes() : causes;
}

void settle_elements(ValueInfo& output) {
  if (!output.elements) return;
  const std::optional<Shape> shape = static_shape(output);
  if (!shape || element_count(*shape) != std::ssize(*output.elements)) {
    output.elements.reset();
  } else if (const auto numbers = known_sizes(*output.elements)) {
    output.constant = Tensor(*numbers, *shape).cast(output.type);
    output.elements.reset();
  } else {
    Causes& causes = output.content_causes.emplace();
    for (const Dim& element : *output.elements) merge_causes(causes, element.causes());
  }
}

/// As a double, because a sum of sizes may overflow.
double bytes_of(const ValueInfo& info) {
  const std::optional<Shape> shape = static_shape(info);
  return shape ? static_cast<double>(element_count(*shape)) * static_cast<double>(element_size(info.type))
               : 0;
}

/// Never for strings, whose shapes say nothing of their size.
bool can_fold(const Operator& op, const InferContext& context, int64_t byte_limit) {
  double growth = 0;
  for (size_t i = 0; i < context.input_count(); ++i) {
    if (!context.has_input(i)) continue;
    if (!context.constant(i) || context.type(i) == DataType::String) return false;
    growth -= bytes_of(context.input(i));
  }
  for (const Attribute& attribute : context.node().attributes) {
    if (!attribute.graphs.empty()) return false;
  }
  bool folded = true;
  for (size_t i = 0; i < context.output_count(); ++i) {
    if (!context.has_output(i)) continue;
    if (context.output(i).kind != TypeKind::Tensor || context.output(i).optional) return false;
    if (context.output(i).type == DataType::String) return false;
    folded = folded && context.output(i).constant;
    growth += bytes_of(context.output(i));
  }
  return !folded && op.is_deterministic() && growth <= static_cast<double>(byte_limit);
}

/// What a fold is sure to take. An operator that works harder than this calls `count_work` as it goes.
struct FoldCost {
  double bytes = 0;
  double operations = 0;
};

FoldCost cost_of_fold(const Operator& op, const InferContext& context) {
  FoldCost cost;
  if (op.is_view()) return cost;
  for (size_t i = 0; i < context.output_count(); ++i) {
    if (context.has_output(i)) cost.bytes += bytes_of(context.output(i));
  }
  for (size_t i = 0; i < context.input_count(); ++i) {
    if (context.has_input(i)) cost.operations += work_of(context.constant(i)->size());
  }
  // Sum and its like pass over their result once for each input.
  if (const std::optional<Shape> shape = static_shape(context.output(0)))
    cost.operations +=
        work_of(element_count(*shape), context.node().op_type == "Concat" ? 1 : context.input_count());
  if (const Dim products = op.multiply_adds(context); products.known())
    cost.operations += work_of(products.value());
  return cost;
}

/// Runs one step on `slots`. Returns false if it fails, or takes more than is allowed.
bool run_within(ModelAllowance& allowance, const Operator& op, const InferContext& context,
                const StepSlots& step, std::span<Value> slots) {
  // Shape arithmetic goes on when nothing is left.
  constexpr int64_t kAlwaysAllowed = 1024;
  const double allowed = work_of(allowance.operations + kAlwaysAllowed);
  ThreadPool caller_only(1);
  std::optional<WatchedPool> pool;
  const auto check = [&] {
    if (pool->work_counted() > allowed) fail(ErrorCode::LimitExceeded, "too long to fold");
  };
  const RunWatch watch(check);
  Scratch scratch;
  RunContext run(slots, scratch, pool.emplace(caller_only, &watch));
  run.begin_step(step);
  bool is_done = true;
  try {
    const FoldCost cost = cost_of_fold(op, context);
    if (cost.bytes > work_of(allowance.constant_bytes + kAlwaysAllowed) || cost.operations > allowed)
      return false;
    run.count_work(cost.operations);
    allocate_and_run(op, context, run, /*fast=*/false);
  } catch (const MemoryRefusal&) {
    throw;  // Each run would need the same memory, and take far longer.
  } catch (const Error&) {
    is_done = false;
  }
  allowance.operations -= static_cast<int64_t>(std::min(pool->work_counted(), work_of(allowance.operations)));
  return is_done;
}

}  // namespace

void infer_outputs(const Operator& op, InferContext& context) {
  op.infer_types(context);
  if (all_ranks_known(context)) op.infer_shapes(context);
  if (op.is_view()) {
    if (auto elements = context.followed_elements(0)) context.set_elements(0, std::move(*elements));
  }
  const std::optional<Causes> content_causes =
      op.is_deterministic() ? causes_of_contents(context) : std::nullopt;
  for (ValueInfo& output : context.outputs()) {
    if (!output.shape && output.rank_causes.empty()) output.rank_causes = causes_of_unknown_rank(context);
    if (!output.content_causes) output.content_causes = content_causes;
    settle_elements(output);
  }
}

Dim count_multiply_adds(const Operator& op, const InferContext& context) {
  if (all_ranks_known(context)) return op.multiply_adds(context);
  // No rule has checked the shapes, so the operator is shown none. One that needs them fails.
  const ValueInfo shapeless = tensor_info(DataType::Undefined);
  const std::vector<const ValueInfo*> inputs(context.input_count(), &shapeless);
  return op.multiply_adds(InferContext(context.node(), inputs));
}

bool has_static_outputs(const InferContext& context) {
  for (size_t i = 0; i < context.output_count(); ++i) {
    if (context.has_output(i) && !static_shape(context.output(i))) return false;
  }
  return true;
}

Task make_task(const Operator& op, const InferContext& context, bool fast) {
  bool has_work = false;
  for (size_t i = 0; i < context.output_count(); ++i) {
    has_work = has_work || (context.has_output(i) && element_count(context.output_sizes(i)) > 0);
  }
  if (!has_work) return {};
  Task task = fast ? op.prepare(context) : Task();
  return task ? task : Task(kPlainKernel, [&op](RunContext& run) { op.run(run); });
}

void allocate_and_run(const Operator& op, const InferContext& inferred, RunContext& context, bool fast) {
  if (op.makes_outputs()) {
    op.run(context);
  } else if (op.is_view() && TensorAccess::keeps_memory_alive(context.input(0))) {
    context.set_output(0, context.input(0).reshape(inferred.output_sizes(0)));
  } else {
    for (size_t i = 0; i < inferred.output_count(); ++i) {
      if (inferred.has_output(i)) context.allocate(i, inferred.output(i).type, inferred.output_sizes(i));
    }
    if (const Task task = make_task(op, inferred, fast)) task(context);
  }
  context.end_step();
}

void fold_outputs(const Operator& op, InferContext& context, int64_t byte_limit, ModelAllowance& allowance) {
  if (!can_fold(op, context, byte_limit)) return;
  std::vector<Value> slots;
  StepSlots step;
  const auto add_slot = [&](bool present, Value value) {
    slots.push_back(std::move(value));
    return present ? static_cast<int>(slots.size()) - 1 : StepSlots::kNoSlot;
  };
  for (size_t i = 0; i < context.input_count(); ++i) {
    step.inputs.push_back(
        add_slot(context.has_input(i), context.has_input(i) ? aligned(*context.constant(i)) : Value()));
  }
  for (size_t i = 0; i < context.output_count(); ++i)
    step.outputs.push_back(add_slot(context.has_output(i), {}));

  if (!run_within(allowance, op, context, step, slots)) return;
  for (size_t i = 0; i < context.output_count(); ++i) {
    if (!context.has_output(i)) continue;
    const Tensor& result = slots[step.outputs[i]].tensor();
    context.set_output(i, constant_info(result));
    if (!op.is_view())
      allowance.constant_bytes -=
          std::min(allowance.constant_bytes, static_cast<int64_t>(result.byte_size()));
  }
}

bool has_only_small_inputs(const InferContext& context) {
  for (size_t i = 0; i < context.input_count(); ++i) {
    if (context.has_input(i) && bytes_of(context.input(i)) > kShapeDataBytes) return false;
  }
  return true;
}

}  // namespace tercel
