// The products that only the C kernels take as they are stored.

#include "codegen/fusions/fusions.h"
#include "optimize/integer/bytes.h"
#include "optimize/lower/channels_last.h"
#include "optimize/lower/stored_weights.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/fused.h"

namespace tercel {
namespace {

bool reads_quantized_bytes(const Node& product, const Rewriter& rewriter) {
  const Node* source = rewriter.producer(product.inputs[0], "DequantizeLinear");
  return source && is_byte_type(rewriter.info(source->inputs[0]).type);
}

bool has_constant_bias(const Node& node, const Rewriter& rewriter) {
  return input_name(node, 2).empty() || rewriter.constant(node.inputs[2]);
}

}  // namespace

bool keep_stored_weights(const Node& node, Rewriter& rewriter) {
  if (!weights_channel_axis(node) || rewriter.constant(node.inputs[1]) || !gives_floats(node, rewriter) ||
      rewriter.integer_sums(node.outputs[0]) || reads_quantized_bytes(node, rewriter)) {
    return false;
  }
  const std::optional<StoredWeights> weights = stored_weights(node, rewriter);
  if (!weights || rewriter.constant(weights->name)->size() == 0) return false;
  if (is_op(node, "MatMul") || is_op(node, "Gemm"))
    return rewriter.rank(weights->name) == 2 && pack_matmul(node, rewriter);
  return use_channels_last(node, rewriter);
}

bool lower_grouped_conv_transpose(const Node& node, Rewriter& rewriter) {
  if (!is_op(node, "ConvTranspose") || int_of(node, "group", 1) == 1 || !gives_floats(node, rewriter) ||
      !has_constant_bias(node, rewriter)) {
    return false;
  }
  const Tensor* weights = rewriter.constant(node.inputs[1]);
  if (!weights || weights->size() == 0 || (weights->rank() != 3 && weights->rank() != 4)) return false;
  add_convolution_step(node, {}, weights->rank(), rewriter);
  return true;
}

}  // namespace tercel
