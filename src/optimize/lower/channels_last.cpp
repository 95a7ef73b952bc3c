#include "optimize/lower/layout.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/conv/conv_specs.h"

namespace tercel {
namespace {

double product_of_attribute(const Node& node, std::string_view name) {
  double product = 1;
  for (const int64_t value : ints_of(node, name)) product *= static_cast<double>(value);
  return product;
}

/// The transposed convolution packs one matrix for each combination of remainders by its strides.
bool suits_phases(const Node& node) {
  constexpr double kMostPhases = 4096;
  return int_of(node, "group", 1) == 1 && product_of_attribute(node, "strides") <= kMostPhases;
}

/// A pool's kernel cannot be stopped within a line, so it must not read each element very many times.
bool suits_lines(const Node& node) {
  constexpr double kMostOverlap = 4096;
  return product_of_attribute(node, "kernel_shape") <= kMostOverlap * product_of_attribute(node, "strides");
}

constexpr std::string_view kOnlyFloats = "only float32 and float16 have a fast kernel";
constexpr std::string_view kOnlyImages = "only one or two spatial axes have a fast kernel";

bool is_image_rank(int64_t rank) { return rank == 3 || rank == 4; }

template <class Spec>
bool add_channels_last_step(const Node& node, Spec spec, int64_t rank, Rewriter& rewriter) {
  Node step = as_step(node, std::move(spec));
  step.inputs[0] = add_to_channels_last(node.inputs[0], rank, rewriter);
  add_with_channels_last_outputs(std::move(step), rank, rewriter);
  return true;
}

bool lower_convolution(const Node& node, Rewriter& rewriter) {
  const Tensor* weights = rewriter.constant(node.inputs[1]);
  const std::string& bias = input_name(node, 2);
  if (!gives_floats(node, rewriter)) return rewriter.decline(kOnlyFloats);
  if (!weights || (!bias.empty() && !rewriter.constant(bias)))
    return rewriter.decline("the weights or the bias are not constant, so they cannot be packed");
  if (!is_image_rank(weights->rank())) return rewriter.decline(kOnlyImages);
  if (weights->size() == 0) return false;
  const NodeContext attributes(node, {});
  if (is_op(node, "Conv"))
    return add_channels_last_step(node, ConvSpec{ConvShape(attributes)}, weights->rank(), rewriter);
  if (!suits_phases(node)) return rewriter.decline("groups and very large strides have no fast kernel");
  return add_channels_last_step(node, ConvTransposeSpec{ConvTransposeShape(attributes)}, weights->rank(),
                                rewriter);
}

bool lower_pool(const Node& node, PoolSpec pool, Rewriter& rewriter) {
  // A global pool is as fast in either layout.
  if (!pool.window && !channels_last_source(node.inputs[0], rewriter)) return false;
  if (node.outputs.size() != 1) return rewriter.decline("the fast kernel does not give the output 'Indices'");
  if (!gives_floats(node, rewriter)) return rewriter.decline("only float32 has a fast kernel");
  const int64_t rank = rewriter.rank(node.inputs[0]);
  if (!is_image_rank(rank)) return rewriter.decline(kOnlyImages);
  if (!suits_lines(node)) return rewriter.decline("the windows overlap too much for the fast kernel");
  return add_channels_last_step(node, std::move(pool), rank, rewriter);
}

}  // namespace

bool use_channels_last(const Node& node, Rewriter& rewriter) {
  if (is_op(node, "Conv") || is_op(node, "ConvTranspose")) return lower_convolution(node, rewriter);
  std::optional<PoolSpec> pool = PoolSpec::of(NodeContext(node, {}));
  return pool && lower_pool(node, std::move(*pool), rewriter);
}

}  // namespace tercel
