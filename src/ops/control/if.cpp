#include "ops/control/body.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// With a constant condition, the node is replaced by its branch at load. Only the plain path runs it: an
/// optimised program has the steps of both branches in line.
class If final : public ControlOperator {
 public:
  explicit If(const NodeContext& node) {
    require_graph_outputs(node, "then_branch", node.output_count());
    require_graph_outputs(node, "else_branch", node.output_count());
  }

  void infer_types(InferContext& context) const override {
    require_condition(context.input(0));
    const std::vector<ValueInfo> when_true = context.infer_subgraph("then_branch", {});
    const std::vector<ValueInfo> when_false = context.infer_subgraph("else_branch", {});
    const Causes causes = context.dim_from({0}).causes();
    for (size_t i = 0; i < when_true.size(); ++i) {
      if (!same_value_type(when_true[i], when_false[i])) {
        reject("output {} must have one type, but is {} in then_branch and {} in else_branch", i,
               describe(when_true[i]), describe(when_false[i]));
      }
      context.set_output(i, common_facts(when_true[i], when_false[i], causes));
    }
  }

  void run(RunContext& context) const override {
    const std::vector<Value> results =
        context.run_subgraph(truth_of(context.input_value(0)) ? "then_branch" : "else_branch", {});
    for (size_t i = 0; i < results.size(); ++i) context.set_output(i, results[i]);
  }
};

}  // namespace

void register_if(OpRegistry& registry) { registry.add<If>("If", {.outputs = {1, Arity::kMany}}); }

}  // namespace tercel
