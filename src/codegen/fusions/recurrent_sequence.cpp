#include "codegen/fusions/recurrent_sequence.h"

#include <algorithm>

#include "codegen/fusions/fusions.h"

namespace tercel {
namespace {

class RecurrentSequence final : public StepOperator {
 public:
  RecurrentSequence(std::unique_ptr<Operator> layer, Shape shape)
      : layer_(std::move(layer)), shape_(std::move(shape)) {}

  void infer_shapes(InferContext& context) const override { context.set_shape(0, to_dims(shape_)); }
  Dim multiply_adds(const InferContext& context) const override { return layer_->multiply_adds(context); }

 private:
  std::unique_ptr<Operator> layer_;
  Shape shape_;
};

bool is_recurrent_layer(const Node& node) {
  return is_op(node, "RNN") || is_op(node, "GRU") || is_op(node, "LSTM");
}

/// `producer` as a step that can absorb one more reader, if it is or can be one.
std::optional<RecurrentSequenceSpec> open_sequence(const Node& producer, const Rewriter& rewriter) {
  if (const auto* spec = spec_of<RecurrentSequenceSpec>(producer)) return *spec;
  if (!is_recurrent_layer(producer)) return std::nullopt;
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(producer);
  if (!static_shape(*inputs[RecurrentInput::X]) || !static_shape(*inputs[RecurrentInput::R]))
    return std::nullopt;
  const RecurrentLayout layout = compiled_layout(NodeContext(producer, inputs));
  if (layout.steps == 0 || layout.batch == 0) return std::nullopt;
  return RecurrentSequenceSpec{producer, SequenceLayout(layout)};
}

}  // namespace

std::unique_ptr<Operator> RecurrentSequenceSpec::make(const NodeContext& node) const {
  return std::make_unique<RecurrentSequence>(definition_of(layer).make(NodeContext(layer, node.inputs())),
                                             output_shape);
}

bool drop_unused_states(const Node& node, Rewriter& rewriter) {
  if (!is_recurrent_layer(node) || node.outputs.size() < 2) return false;
  const auto is_used = [&](const std::string& state) { return rewriter.is_used(state); };
  if (std::any_of(node.outputs.begin() + 1, node.outputs.end(), is_used)) return false;
  Node stateless = node;
  stateless.outputs.resize(1);
  rewriter.add(std::move(stateless));
  return true;
}

bool fuse_sequence_reader(const Node& node, Rewriter& rewriter) {
  if (node.inputs.empty() || !node.domain.empty()) return false;
  const Node* producer = rewriter.sole_producer(node.inputs[0]);
  std::optional<RecurrentSequenceSpec> spec = producer ? open_sequence(*producer, rewriter) : std::nullopt;
  if (!spec || node.outputs.size() != 1) return false;
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(node);
  const auto varies = [](const ValueInfo* info) { return info && !info->constant; };
  const std::optional<Shape> shape = static_shape(rewriter.info(node.outputs[0]));
  if (!shape || std::any_of(inputs.begin() + 1, inputs.end(), varies) ||
      !spec->sequence.follow(NodeContext(node, inputs))) {
    return false;
  }
  spec->output_shape = *shape;
  spec->readers.push_back(node.op_type);
  rewriter.add_fused(as_step(*producer, std::move(*spec)));
  return true;
}

}  // namespace tercel
