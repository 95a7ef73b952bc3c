#include <algorithm>

#include "ops/math/activations.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/packed_matmul.h"

namespace tercel {
namespace {

/// The step that makes `name`, if it has an epilogue that can take in the node at hand.
const Node* open_epilogue(const std::string& name, Rewriter& rewriter) {
  const Node* step = rewriter.producer(name);
  const EpilogueSpec* epilogue = epilogue_of(step);
  if (!epilogue || !gives_floats(*step, rewriter)) return nullptr;
  if (!epilogue->is_open()) {
    rewriter.decline("the step before it already ends in an activation");
  } else if (!rewriter.sole_producer(name)) {
    rewriter.decline("the result of the step before it is also read elsewhere");
  } else {
    return step;
  }
  return nullptr;
}

/// `name` as a bias for the result of `producer`, or an empty name if it is not one.
std::string as_bias(const std::string& name, const Node& producer, Rewriter& rewriter) {
  const std::string& result = producer.outputs[0];
  const int64_t rank = rewriter.rank(result);
  if (rank < 1 || !input_name(producer, kFusedBias).empty()) return {};
  const Dim channels = rewriter.info(result).shape.value_or(Dims(1)).back();
  const auto values =
      channels.known() ? per_channel(name, rank, rank - 1, channels.value(), rewriter) : std::nullopt;
  return values ? rewriter.add_constant(vector_tensor(*values)) : "";
}

/// Sizes from different inputs are never sure to be equal, though they nearly always are. So a product also
/// takes a residual that may turn out to broadcast, if that cannot widen the result.
bool can_be_residual(const std::string& addend, const Node& producer, const Node& sum,
                     const Rewriter& rewriter) {
  const std::string& result = producer.outputs[0];
  if (same_shape(result, addend, rewriter)) return true;
  const std::optional<Dims>& from = rewriter.info(addend).shape;
  const std::optional<Dims>& to = rewriter.info(result).shape;
  const auto may_be_equal = [](const Dim& a, const Dim& b) { return a == b || !a.known(); };
  return spec_of<MatMulSpec>(producer) && from && to && same_shape(result, sum.outputs[0], rewriter) &&
         std::equal(from->begin(), from->end(), to->begin(), to->end(), may_be_equal);
}

bool fuse_addend(const Node& node, Rewriter& rewriter) {
  for (const auto& [result, addend] : either_order(node)) {
    const Node* producer = open_epilogue(result, rewriter);
    if (!producer) continue;
    if (!input_name(*producer, kFusedResidual).empty()) {
      rewriter.decline("the step before it already adds a residual");
      continue;
    }
    const std::string bias = as_bias(addend, *producer, rewriter);
    if (bias.empty() && !can_be_residual(addend, *producer, node, rewriter)) {
      rewriter.decline("the two operands may differ in shape");
      continue;
    }
    Node fused = *producer;
    const size_t position = bias.empty() ? kFusedResidual : kFusedBias;
    fused.inputs.resize(std::max(fused.inputs.size(), position + 1));
    fused.inputs[position] = bias.empty() ? addend : bias;
    rewriter.add_fused(std::move(fused));
    return true;
  }
  return false;
}

}  // namespace

bool fuse_epilogue(const Node& node, Rewriter& rewriter) {
  if (!gives_floats(node, rewriter) || node.inputs.empty()) return false;
  if (is_binary(node, "Add") || is_binary(node, "Sum")) return fuse_addend(node, rewriter);

  const Node* before = rewriter.producer(node.inputs[0]);
  if (!epilogue_of(before) || !gives_floats(*before, rewriter)) return false;
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(node);
  const std::optional<kernels::Activation> activation = activation_of(NodeContext(node, inputs));
  if (!activation)
    return traits_of(node).elementwise && rewriter.decline("the step before it cannot apply this function");
  const Node* producer = open_epilogue(node.inputs[0], rewriter);
  if (!producer) return false;
  Node fused = *producer;
  EpilogueSpec epilogue = *epilogue_of(producer);
  epilogue.activation = *activation;
  fused.step = producer->step->with_epilogue(epilogue);
  rewriter.add_fused(std::move(fused));
  return true;
}

}  // namespace tercel
