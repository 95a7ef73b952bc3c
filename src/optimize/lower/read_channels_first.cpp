#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/conv/conv_specs.h"

namespace tercel {

bool read_channels_first(const Node& node, Rewriter& rewriter) {
  // With more planes than the cache has ways, a window's lines would evict each other.
  constexpr int64_t kMostChannels = 7;
  const auto* conv = spec_of<ConvSpec>(node);
  if (!conv || conv->shape.groups() != 1 || conv->reads_channels_first || conv->epilogue.integers)
    return false;
  const Node* transpose = rewriter.sole_producer(node.inputs[0], "Transpose");
  if (!transpose) return false;
  const Shape& weights = rewriter.constant(node.inputs[1])->shape();
  const std::vector<int64_t> to_last =
      weights.size() == 3 ? std::vector<int64_t>{0, 2, 1} : std::vector<int64_t>{0, 2, 3, 1};
  if (weights[1] > kMostChannels || weights.back() < 3 ||
      rewriter.rank(transpose->inputs[0]) != std::ssize(weights) ||
      permutation_of(*transpose, rewriter) != to_last) {
    return false;
  }
  ConvSpec planar = *conv;
  planar.reads_channels_first = true;
  Node fused = as_step(node, std::move(planar));
  fused.inputs[0] = transpose->inputs[0];
  rewriter.add(std::move(fused));
  return true;
}

}  // namespace tercel
