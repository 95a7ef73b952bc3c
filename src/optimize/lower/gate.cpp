#include <algorithm>

#include "ops/common/fused.h"
#include "optimize/match.h"
#include "optimize/rules.h"

namespace tercel {
namespace {

bool is_pointwise_conv(const Node& node, const Rewriter& rewriter) {
  const auto all_are = [&](std::string_view attribute, int64_t wanted) {
    const std::vector<int64_t> values = ints_of(node, attribute);
    return std::all_of(values.begin(), values.end(), [&](int64_t value) { return value == wanted; });
  };
  const Tensor& weights = *rewriter.constant(node.inputs[1]);
  return weights.size() == weights.shape()[0] * weights.shape()[1] && int_of(node, "group", 1) == 1 &&
         all_are("strides", 1) && all_are("pads", 0);
}

/// True if `gate` has one factor for each image and channel of `x`, in every run.
bool gates_channels(const std::string& gate, const std::string& x, int64_t channels,
                    const Rewriter& rewriter) {
  const std::optional<Dims>& shape = rewriter.info(x).shape;
  if (!shape || shape->size() < 3 || !shape->back().is(channels)) return false;
  Dims wanted(shape->size(), 1);
  wanted.front() = shape->front();
  wanted.back() = channels;
  return rewriter.info(gate).shape == wanted;
}

}  // namespace

bool fuse_gate(const Node& node, Rewriter& rewriter) {
  if (!is_op(node, "ChannelsLastConv") || !is_pointwise_conv(node, rewriter)) return false;
  if (has_fused_activation(node) || !input_name(node, kFusedResidual).empty()) return false;
  const Node* product = rewriter.sole_producer(node.inputs[0], "Mul");
  if (!product || !is_binary(*product, "Mul")) return false;
  for (const auto& [x, gate] : either_order(*product)) {
    if (!gates_channels(gate, x, rewriter.constant(node.inputs[1])->shape()[1], rewriter)) continue;
    Node gated = make_internal_node(
        "GatedPointwiseConv", {x, node.inputs[1], input_name(node, kFusedBias), "", gate}, node.outputs[0]);
    rewriter.add_absorbing(std::move(gated));
    return true;
  }
  return false;
}

}  // namespace tercel
