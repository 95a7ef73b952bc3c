#include "ops/control/body.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class SequenceMap final : public ControlOperator {
 public:
  explicit SequenceMap(const NodeContext& node) { require_graph_outputs(node, "body", node.output_count()); }

  void infer_types(InferContext& context) const override {
    std::vector<ValueInfo> facts;
    for (size_t i = 0; i < context.input_count(); ++i) {
      const bool is_shared = i > 0 && context.input(i).kind == TypeKind::Tensor;
      facts.push_back(is_shared ? without_contents(context.input(i))
                                : facts_of_one(sequence_items(context, i)));
    }
    const std::vector<ValueInfo> results = context.infer_subgraph("body", std::move(facts));
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].kind != TypeKind::Tensor || results[i].optional) {
        reject("output {} of the body must be a tensor, but is {}", i, describe(results[i]));
      }
      context.set_output(i, sequence_info(without_contents(results[i])));
    }
  }

  void run(RunContext& context) const override {
    const size_t length = context.input_value(0).items().size();
    for (size_t i = 1; i < context.input_count(); ++i) {
      const Value& input = context.input_value(i);
      if (input.kind() == Value::Kind::Tensor) continue;
      require(input.items().size() == length, "the sequences must have one length, but have {} and {}",
              length, input.items().size());
    }
    std::vector<std::vector<Value>> outputs(context.output_count());
    for (size_t position = 0; position < length; ++position) {
      std::vector<Value> inputs;
      for (size_t i = 0; i < context.input_count(); ++i) {
        const Value& input = context.input_value(i);
        inputs.push_back(input.kind() == Value::Kind::Tensor ? input : input.items()[position]);
      }
      std::vector<Value> results = context.run_subgraph("body", std::move(inputs));
      for (size_t i = 0; i < results.size(); ++i) outputs[i].push_back(retained(results[i]));
    }
    for (size_t i = 0; i < outputs.size(); ++i) context.set_output(i, Value::sequence(std::move(outputs[i])));
  }
};

}  // namespace

void register_sequence_map(OpRegistry& registry) {
  registry.add<SequenceMap>(
      "SequenceMap",
      {.since = 17, .inputs = {1, Arity::kMany}, .outputs = {1, Arity::kMany}, .any_kind = true});
}

}  // namespace tercel
