#include "base/text.h"
#include "ops/control/body.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// The trip count and the condition come before the carried values, in the node's inputs and in the body's.
constexpr size_t kLoopControls = 2;

/// What the body may take for granted about a carried value, and so what each iteration must check.
/// Sizes are free to change. So is the rank, unless the body declares the one that the value starts with.
struct CarriedPromise {
  std::optional<size_t> rank;
  bool optional = false;
};

CarriedPromise promise_about(const ValueInfo& initial, const Type& entering, const Type& leaving) {
  CarriedPromise promise{.optional = initial.optional || entering.kind == TypeKind::Optional};
  if (!initial.shape || !entering.shape) return promise;
  const size_t rank = initial.shape->size();
  if (entering.shape->size() == rank && (!leaving.shape || leaving.shape->size() == rank))
    promise.rank = rank;
  return promise;
}

/// Exporters declare the iteration number and the condition either as scalars or with shape [1].
Shape loop_control_shape(const ValueDecl& input) {
  return input.type.shape && input.type.shape->size() == 1 ? Shape{1} : Shape{};
}

class Loop final : public ControlOperator {
 public:
  explicit Loop(const NodeContext& node) {
    const Graph& body = node.get_graph("body");
    const size_t carried = std::max(node.input_count(), kLoopControls) - kLoopControls;
    require(body.inputs.size() == kLoopControls + carried,
            "the body must take the iteration number, the condition and {}, but has {}",
            counted(static_cast<int64_t>(carried), "carried value"),
            counted(std::ssize(body.inputs), "input"));
    require(node.output_count() >= carried,
            "expected an output for each of {} carried values, but there are {}", carried,
            node.output_count());
    require_graph_outputs(node, "body", 1 + node.output_count());
    iteration_shape_ = loop_control_shape(body.inputs[0]);
    condition_shape_ = loop_control_shape(body.inputs[1]);
    for (size_t i = 0; i < carried; ++i) {
      promises_.push_back(promise_about(node.input(kLoopControls + i), body.inputs[kLoopControls + i].type,
                                        body.outputs[1 + i].type));
    }
    for (size_t i = 1 + carried; i < body.outputs.size(); ++i) scans_.emplace_back(body, i);
  }

  void infer_types(InferContext& context) const override {
    require_tensor(context, 0);
    context.require_type(0, {DataType::Int64});
    if (context.has_input(1)) require_condition(context.input(1));
    const std::vector<ValueInfo> results = context.infer_subgraph("body", body_facts(context));
    require_condition(results.front());
    const size_t carried = promises_.size();
    for (size_t i = 0; i < carried; ++i) {
      const ValueInfo& initial = context.input(kLoopControls + i);
      require_carried_type(initial, results[1 + i], i);
      context.set_output(i, common_facts(initial, results[1 + i], context.data_causes()));
    }
    const Dim iterations = iteration_count(context);
    for (size_t i = 0; i < scans_.size(); ++i) {
      context.set_output(carried + i, scans_[i].facts(results[1 + carried + i], iterations));
    }
  }

  void run(RunContext& context) const override {
    const auto limit = context.read_scalar<int64_t>(0, std::numeric_limits<int64_t>::max());
    // A trip count alone makes a for loop, which ignores the condition.
    const bool may_break = context.has_input(1) || !context.has_input(0);
    bool condition = !context.has_input(1) || truth_of(context.input_value(1));
    std::vector<Value> carried;
    for (size_t i = 0; i < promises_.size(); ++i) carried.push_back(context.take_input(kLoopControls + i));
    std::vector<std::vector<Value>> rows(scans_.size());

    for (int64_t iteration = 0; iteration < limit && (condition || !may_break); ++iteration) {
      std::vector<Value> results = context.run_subgraph("body", body_inputs(iteration, condition, carried));
      auto result = results.begin();
      condition = truth_of(*result++);
      for (Value& value : carried) value = std::move(*result++);
      for (std::vector<Value>& scan : rows) add_scan_row(scan, std::move(*result++));
    }
    for (size_t i = 0; i < carried.size(); ++i) context.set_output(i, carried[i]);
    for (size_t i = 0; i < rows.size(); ++i)
      context.set_output(carried.size() + i, scans_[i].gather(rows[i]));
  }

 private:
  static Dim iteration_count(const InferContext& context) {
    const Tensor* limit = context.constant(0);
    if (!limit || limit->size() != 1 || context.has_input(1)) return context.data_dim();
    return std::max<int64_t>(to_vector<int64_t>(*limit).front(), 0);
  }

  std::vector<ValueInfo> body_facts(const InferContext& context) const {
    std::vector<ValueInfo> facts{tensor_info(DataType::Int64, to_dims(iteration_shape_)),
                                 tensor_info(DataType::Bool, to_dims(condition_shape_))};
    for (const CarriedPromise& promise : promises_) {
      ValueInfo value = type_facts(context.input(facts.size()), context.data_causes());
      value.optional = promise.optional;
      if (promise.rank) {
        for (Dim& size : value.shape.emplace(*promise.rank)) size = context.data_dim();
      }
      facts.push_back(std::move(value));
    }
    return facts;
  }

  /// Moves the carried values into the list.
  std::vector<Value> body_inputs(int64_t iteration, bool condition, std::span<Value> carried) const {
    std::vector<Value> inputs{Tensor::constant(iteration_shape_, iteration),
                              Tensor::constant(condition_shape_, condition)};
    for (size_t i = 0; i < carried.size(); ++i) {
      const std::optional<size_t> rank = promises_[i].rank;
      if (carried[i].kind() == Value::Kind::None) {
        require(promises_[i].optional, "carried value {} is empty, but the body does not declare it optional",
                i);
      } else if (rank && carried[i].tensor().shape().size() != *rank) {
        reject(
            "carried value {} has shape {} in iteration {}, but the body declares rank {}; "
            "declare it without a shape if its rank changes",
            i, list_text(carried[i].tensor().shape()), iteration, *rank);
      }
      inputs.push_back(std::move(carried[i]));
    }
    return inputs;
  }

  Shape iteration_shape_;
  Shape condition_shape_;
  std::vector<CarriedPromise> promises_;
  std::vector<ScanOutput> scans_;
};

}  // namespace

void register_loop(OpRegistry& registry) {
  registry.add<Loop>("Loop", {.inputs = {0, Arity::kMany}, .outputs = {1, Arity::kMany}, .any_kind = true});
}

}  // namespace tercel
