#include "codegen/fusions/channel_pair.h"

#include "codegen/fusions/fusions.h"
#include "codegen/loops.h"
#include "optimize/match.h"

namespace tercel {
namespace {

class ChannelPair final : public StepOperator {
 public:
  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }
};

/// `shape` as [outer, channels, inner], if an operand that broadcasts to it has a number for each channel.
std::optional<AxisSplit> split_at_operand(IntSpan shape, IntSpan operand) {
  AxisSplit split{1, 1, 1};
  for (const LoopAxis& axis : broadcast_axes(shape, operand, shape)) {
    if (axis.b_step != 0 && split.length != 1) return std::nullopt;
    (axis.b_step != 0 ? split.length : split.length == 1 ? split.outer : split.inner) *= axis.size;
  }
  if (split.length == 1) std::swap(split.outer, split.inner);
  return split;
}

}  // namespace

std::unique_ptr<Operator> ChannelPairSpec::make(const NodeContext& /*node*/) {
  return std::make_unique<ChannelPair>();
}

bool fuse_channel_pair(const Node& node, Rewriter& rewriter) {
  const bool standardizes = is_op(node, "Div");
  if ((!standardizes && !is_op(node, "Add")) || !gives_floats(node, rewriter)) return false;
  const Node* first = rewriter.sole_producer(node.inputs[0], standardizes ? "Sub" : "Mul");
  if (!first) return false;
  const std::string& x = first->inputs[0];
  const Tensor* a = rewriter.constant(first->inputs[1]);
  const Tensor* b = rewriter.constant(node.inputs[1]);
  const std::optional<Shape> shape = static_shape(rewriter.info(x));
  if (!a || !b || a->shape() != b->shape() || !shape || !same_shape(x, node.outputs[0], rewriter))
    return false;
  const std::optional<AxisSplit> split = split_at_operand(*shape, a->shape());
  if (!split) return false;
  Node pair = as_step(*first, ChannelPairSpec{standardizes, split->outer, split->length, split->inner});
  pair.inputs.push_back(node.inputs[1]);
  rewriter.add_fused(std::move(pair));
  return true;
}

}  // namespace tercel
