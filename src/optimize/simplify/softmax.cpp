// With d = x - max(x) along one axis: exp(d) / sum(exp(d)) is a Softmax, and d - log(sum(exp(d))) a
// LogSoftmax.

#include "optimize/match.h"
#include "optimize/rules.h"

namespace tercel {
namespace {

/// The one axis that `reduction` reduces and keeps, or nothing.
std::optional<int64_t> single_kept_axis(const Node* reduction, const Rewriter& rewriter) {
  if (!reduction || int_of(*reduction, "keepdims", 1) == 0) return std::nullopt;
  const std::optional<std::vector<int64_t>> axes = reduced_axes(*reduction, rewriter);
  return axes && axes->size() == 1 ? std::optional(axes->front()) : std::nullopt;
}

}  // namespace

bool recognise_softmax(const Node& node, Rewriter& rewriter) {
  const Node* logarithm = is_binary(node, "Sub") ? rewriter.sole_producer(node.inputs[1], "Log") : nullptr;
  if (!logarithm && !is_binary(node, "Div")) return false;
  const Node* sum = rewriter.sole_producer(logarithm ? logarithm->inputs[0] : node.inputs[1], "ReduceSum");
  const Node* powers = sum ? rewriter.producer(sum->inputs[0], "Exp") : nullptr;
  if (!powers || node.inputs[0] != (logarithm ? powers->inputs[0] : powers->outputs[0])) return false;
  const Node* shifted = rewriter.producer(powers->inputs[0], "Sub");
  if (!shifted || !is_binary(*shifted, "Sub")) return false;
  const std::string& x = shifted->inputs[0];
  const Node* largest = rewriter.producer(shifted->inputs[1], "ReduceMax");
  const std::optional<int64_t> axis = single_kept_axis(largest, rewriter);
  if (!axis || largest->inputs[0] != x || single_kept_axis(sum, rewriter) != axis) return false;
  rewriter.add_absorbing(
      make_node(logarithm ? "LogSoftmax" : "Softmax", {x}, node.outputs[0], {int_attribute("axis", *axis)}));
  return true;
}

}  // namespace tercel
