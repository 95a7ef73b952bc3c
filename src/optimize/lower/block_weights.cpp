// Weights that are quantised in blocks go into a step as they are, in either spelling.

#include "optimize/lower/block_weights.h"

#include "ops/microsoft/block_quantized.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/blocks/block_matmul.h"

namespace tercel {
namespace {

/// The weights, scales and zero points are the inputs of `source` from `first` on.
std::optional<Node> block_step(BlockMatMulSpec spec, const std::string& a, const Node& source, size_t first,
                               const std::string& output, const Rewriter& rewriter) {
  std::vector<std::string> inputs(kFusedBlockZeroPoints + 1);
  inputs[0] = a;
  for (const size_t position : {kFusedWeights, kFusedBlockScales, kFusedBlockZeroPoints}) {
    inputs[position] = input_name(source, first++);
    if (!inputs[position].empty() && !rewriter.constant(inputs[position])) return std::nullopt;
  }
  if (!spec.layout.suits_kernels()) return std::nullopt;
  return make_step(std::move(spec), std::move(inputs), output);
}

}  // namespace

std::optional<Node> blocked_product(const Node& node, const std::string& a, const Rewriter& rewriter) {
  const Node* source = rewriter.producer(node.inputs[1], "DequantizeLinear");
  const Tensor* stored = source ? rewriter.constant(source->inputs[0]) : nullptr;
  if (!stored || stored->rank() != 2 || !is_integer(stored->type()) || rewriter.rank(source->inputs[1]) != 2)
    return std::nullopt;
  const int64_t depth_axis = int_of(node, "transB", 0) != 0 ? 1 : 0;
  if (resolve_axis(int_of(*source, "axis", 1), 2) != depth_axis) return std::nullopt;
  const BlockLayout layout{
      .storage = depth_axis == 1 ? BlockLayout::Storage::ByColumn : BlockLayout::Storage::ByRow,
      .bits = bit_width(stored->type()),
      .block = int_of(*source, "block_size", 0),
      .depth = stored->shape()[depth_axis],
      .columns = stored->shape()[1 - depth_axis]};
  return block_step({layout}, a, *source, 0, node.outputs[0], rewriter);
}

bool pack_matmul_nbits(const Node& node, Rewriter& rewriter) {
  constexpr int64_t kInt8Accuracy = 4;
  if (node.domain != kMicrosoftDomain || node.op_type != "MatMulNBits" || !gives_floats(node, rewriter))
    return false;
  if (!input_name(node, 4).empty()) return rewriter.decline("the kernels do not take 'g_idx'");
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(node);
  const std::string& bias = input_name(node, 5);
  const std::string product = bias.empty() ? node.outputs[0] : rewriter.fresh(node.outputs[0]);
  std::optional<Node> step = block_step(
      {product_block_layout(NodeContext(node, inputs)), int_of(node, "accuracy_level", 0) == kInt8Accuracy},
      node.inputs[0], node, 1, product, rewriter);
  // Inference has checked the constants only if it knew the rank of the data.
  if (!step || rewriter.rank(node.inputs[0]) < 0)
    return rewriter.decline("the kernels need constant weights, and data of a known rank");
  rewriter.add(std::move(*step));
  if (!bias.empty()) rewriter.add(make_node("Add", {product, bias}, node.outputs[0]));
  return true;
}

}  // namespace tercel
