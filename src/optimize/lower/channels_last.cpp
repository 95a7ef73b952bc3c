#include "ops/registry.h"
#include "optimize/lower/layout.h"
#include "optimize/match.h"
#include "optimize/rules.h"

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

/// The rank of the node's data if it has a channels-last form worth using, and otherwise 0.
int64_t channels_last_rank(const Node& node, const Rewriter& rewriter) {
  if (is_op(node, "Conv") || is_op(node, "ConvTranspose")) {
    const Tensor* weights = rewriter.constant(node.inputs[1]);
    const std::string& bias = input_name(node, 2);
    const bool has_kernel = is_op(node, "Conv") || suits_phases(node);
    return has_kernel && weights && weights->size() > 0 && (bias.empty() || rewriter.constant(bias))
               ? weights->rank()
               : 0;
  }
  const bool is_global = is_op(node, "GlobalAveragePool") || is_op(node, "GlobalMaxPool");
  const bool is_worth_it = is_global
                               ? channels_last_source(node.inputs[0], rewriter) != nullptr
                               : (is_op(node, "MaxPool") || is_op(node, "AveragePool")) && suits_lines(node);
  return is_worth_it ? rewriter.rank(node.inputs[0]) : 0;
}

}  // namespace

bool use_channels_last(const Node& node, Rewriter& rewriter) {
  if (node.outputs.size() != 1 || !gives_floats(node, rewriter)) return false;
  const int64_t rank = channels_last_rank(node, rewriter);
  if (rank != 3 && rank != 4) return false;
  Node lowered = node;
  lowered.domain = kInternalDomain;
  lowered.op_type = "ChannelsLast" + node.op_type;
  lowered.inputs[0] = add_to_channels_last(node.inputs[0], rank, rewriter);
  add_with_channels_last_outputs(std::move(lowered), rank, rewriter);
  return true;
}

}  // namespace tercel
