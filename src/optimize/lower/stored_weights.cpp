#include "optimize/lower/stored_weights.h"

#include "optimize/integer/bytes.h"
#include "optimize/lower/block_weights.h"
#include "optimize/match.h"
#include "optimize/rules.h"

namespace tercel {
namespace {

std::optional<StoredWeights> widened_constant(const Node* node, int64_t axis, const Rewriter& rewriter) {
  const Tensor* stored = node && !node->inputs.empty() ? rewriter.constant(node->inputs[0]) : nullptr;
  if (!stored || stored->rank() <= axis) return std::nullopt;
  if (is_op(*node, "Cast") && (stored->type() == DataType::Float16 || stored->type() == DataType::BFloat16))
    return StoredWeights{node->inputs[0]};
  std::optional<Quantization> bytes = byte_quantization(node, "DequantizeLinear", rewriter);
  if (!bytes || !bytes->is_constant() || bytes->axis.value_or(axis) != axis) return std::nullopt;
  bytes->scales.resize(stored->shape()[axis], float{bytes->scales[0]});
  bytes->zero_points.resize(stored->shape()[axis], int32_t{bytes->zero_points[0]});
  return StoredWeights{node->inputs[0], {std::move(bytes->scales), std::move(bytes->zero_points)}};
}

}  // namespace

std::optional<StoredWeights> stored_weights(const Node& product, const Rewriter& rewriter) {
  const std::string& name = product.inputs[1];
  if (const Tensor* floats = rewriter.constant(name))
    return floats->size() > 0 ? std::optional(StoredWeights{name}) : std::nullopt;
  const std::optional<int64_t> axis = weights_channel_axis(product);
  if (!axis) return std::nullopt;
  const Node* source = rewriter.producer(name);
  if (!source || !is_binary(*source, "Mul")) return widened_constant(source, *axis, rewriter);
  std::optional<StoredWeights> weights =
      widened_constant(rewriter.producer(source->inputs[0]), *axis, rewriter);
  if (!weights) return std::nullopt;
  const Shape& shape = rewriter.constant(weights->name)->shape();
  const auto factors = per_channel(source->inputs[1], std::ssize(shape), *axis, shape[*axis], rewriter);
  if (!factors) return std::nullopt;
  weights->scales.scales.resize(factors->size(), 1);
  for (size_t i = 0; i < factors->size(); ++i) weights->scales.scales[i] *= (*factors)[i];
  return weights;
}

bool keep_weights_narrow(const Node& node, Rewriter& rewriter) {
  // Fewer save little memory, and as floats they stay in the cache without being widened in each run.
  constexpr int64_t kFewestWeights = 64 * 1024;
  if (!weights_channel_axis(node) || rewriter.constant(node.inputs[1]) || !gives_floats(node, rewriter) ||
      rewriter.integer_sums(node.outputs[0])) {
    return false;
  }
  const bool is_matrix_product = is_op(node, "MatMul") || is_op(node, "Gemm");
  if (const std::optional<Node> step = is_matrix_product ? blocked_product(node, "", rewriter) : std::nullopt)
    return rewriter.constant(step->inputs[kFusedWeights])->size() >= kFewestWeights &&
           pack_matmul(node, rewriter);
  const std::optional<StoredWeights> weights = stored_weights(node, rewriter);
  if (!weights) return false;
  const Tensor& stored = *rewriter.constant(weights->name);
  if (stored.size() < kFewestWeights) return false;
  if (is_matrix_product) return stored.rank() == 2 && pack_matmul(node, rewriter);
  // The depthwise kernel takes floats alone.
  return stored.shape()[1] > 1 && use_channels_last(node, rewriter);
}

}  // namespace tercel
