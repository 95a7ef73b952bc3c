#include "optimize/lower/channels_last.h"

#include "optimize/lower/layout.h"
#include "optimize/lower/stored_weights.h"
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

constexpr std::string_view kOnlyFloats = "only floats of up to 32 bits have a fast kernel";
constexpr std::string_view kOnlyImages = "only one or two spatial axes go channels-last";

bool is_image_rank(int64_t rank) { return rank == 3 || rank == 4; }

bool lower_convolution(const Node& node, Rewriter& rewriter) {
  if (!gives_floats(node, rewriter)) return rewriter.decline(kOnlyFloats);
  std::optional<StoredWeights> weights = stored_weights(node, rewriter);
  const std::string& bias = input_name(node, 2);
  if (!weights || (!bias.empty() && !rewriter.constant(bias)))
    return rewriter.decline("the weights or the bias are not constant, so they cannot be packed");
  const int64_t rank = rewriter.rank(weights->name);
  if (!is_image_rank(rank)) return rewriter.decline(kOnlyImages);
  if (!has_fast_convolution(node, rank))
    return rewriter.decline("groups and very large strides do not go channels-last");
  Node step = node;
  step.inputs[kFusedWeights] = weights->name;
  add_convolution_step(step, {.weights = std::move(weights->scales)}, rank, rewriter);
  return true;
}

bool lower_pool(const Node& node, PoolSpec pool, Rewriter& rewriter) {
  // A global pool is as fast in either layout.
  if (!pool.window && !channels_last_source(node.inputs[0], rewriter)) return false;
  if (node.outputs.size() != 1) return rewriter.decline("the fast kernel does not give the output 'Indices'");
  if (!gives_floats(node, rewriter)) return rewriter.decline("only float32 has a fast kernel");
  const int64_t rank = rewriter.rank(node.inputs[0]);
  if (!is_image_rank(rank)) return rewriter.decline(kOnlyImages);
  if (!suits_lines(node)) return rewriter.decline("the windows overlap too much for the fast kernel");
  add_channels_last_step(as_step(node, std::move(pool)), rank, rewriter);
  return true;
}

}  // namespace

bool has_fast_convolution(const Node& node, int64_t rank) {
  return is_image_rank(rank) && (!is_op(node, "ConvTranspose") || suits_phases(node));
}

bool has_fast_pool(const Node& node, int64_t rank) { return is_image_rank(rank) && suits_lines(node); }

void add_channels_last_step(Node step, int64_t rank, Rewriter& rewriter) {
  step.inputs[0] = add_to_channels_last(step.inputs[0], rank, rewriter);
  // A step on bytes stands for the conversions around its operator too.
  const bool absorbs = rewriter.info(step.outputs[0]).type == DataType::UInt8 ||
                       (epilogue_of(&step) && epilogue_of(&step)->integers);
  add_with_channels_last_outputs(std::move(step), rank, rewriter, absorbs);
}

void add_convolution_step(const Node& node, const EpilogueSpec& epilogue, int64_t rank, Rewriter& rewriter) {
  const NodeContext attributes(node, {});
  add_channels_last_step(is_op(node, "ConvTranspose")
                             ? as_step(node, ConvTransposeSpec{ConvTransposeShape(attributes), epilogue})
                             : as_step(node, ConvSpec{.shape = ConvShape(attributes), .epilogue = epilogue}),
                         rank, rewriter);
}

bool keep_channels_first(const Node& node, Rewriter& rewriter) {
  constexpr int64_t kFewChannels = 2;
  constexpr int64_t kFewFilters = 4;
  const bool is_transposed = is_op(node, "ConvTranspose");
  if (!(is_transposed || is_op(node, "Conv")) || !gives_floats(node, rewriter)) return false;
  const Tensor* weights = rewriter.constant(node.inputs[1]);
  if (!weights || weights->rank() < 3) return false;
  const int64_t groups = int_of(node, "group", 1);
  const int64_t channels = weights->shape()[1];
  const int64_t filters = weights->shape()[0] / std::max<int64_t>(groups, 1);
  const bool has_tiny_groups = !is_transposed && groups > 1 && channels <= kFewChannels &&
                               filters <= kFewFilters && filters * channels > 1;
  // Each input has so few products that a Transpose would take longer.
  const bool is_light = is_transposed && weights->size() <= kFewFilters * weights->shape()[0] &&
                        !channels_last_source(node.inputs[0], rewriter);
  if (!has_tiny_groups && !is_light) return false;
  rewriter.add_final(node);
  return true;
}

bool use_channels_last(const Node& node, Rewriter& rewriter) {
  if (is_op(node, "Conv") || is_op(node, "ConvTranspose")) return lower_convolution(node, rewriter);
  std::optional<PoolSpec> pool = PoolSpec::of(NodeContext(node, {}));
  return pool && lower_pool(node, std::move(*pool), rewriter);
}

}  // namespace tercel
