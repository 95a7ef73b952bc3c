#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/conv/conv_specs.h"

namespace tercel {
namespace {

bool is_pointwise_conv(const ConvShape& conv, const Shape& weights) {
  const Window& window = conv.window();
  for (size_t axis = 0; axis + 2 < weights.size(); ++axis) {
    if (weights[axis + 2] != 1 || window.stride(axis) != 1 || window.pad_begin(axis) != 0 ||
        window.pad_end(axis) != 0)
      return false;
  }
  return conv.groups() == 1;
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
  const auto* conv = spec_of<ConvSpec>(node);
  const Node* product = conv ? rewriter.producer(node.inputs[0], "Mul") : nullptr;
  if (!product || !is_binary(*product, "Mul")) return false;
  if (!conv->epilogue.is_open() || conv->epilogue.integers || !input_name(node, kFusedResidual).empty())
    return false;
  const Shape& weights = rewriter.constant(node.inputs[1])->shape();
  for (const auto& [x, gate] : either_order(*product)) {
    if (!gates_channels(gate, x, weights[1], rewriter)) continue;
    if (!is_pointwise_conv(conv->shape, weights))
      return rewriter.decline("only a 1x1 convolution takes in the gate before it");
    if (!rewriter.sole_producer(node.inputs[0]))
      return rewriter.decline("the gated tensor is also read elsewhere");
    rewriter.add_absorbing(make_step(GatedConvSpec{conv->epilogue},
                                     {x, node.inputs[1], input_name(node, kFusedBias), "", gate},
                                     node.outputs[0]));
    return true;
  }
  return false;
}

}  // namespace tercel
