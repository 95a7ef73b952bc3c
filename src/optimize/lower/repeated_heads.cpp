#include "optimize/lower/repeated_heads.h"

#include <algorithm>

#include "optimize/match.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {

std::optional<RepeatedHeads> as_repeated_heads(const std::string& name, const Rewriter& rewriter) {
  const Node* merged = rewriter.producer(name, "Reshape");
  const Node* expanded = merged ? rewriter.producer(merged->inputs[0], "Expand") : nullptr;
  const Node* parted = expanded ? rewriter.producer(expanded->inputs[0], "Unsqueeze") : nullptr;
  if (!parted || rewriter.rank(parted->inputs[0]) != 4 || rewriter.rank(merged->inputs[0]) != 5)
    return std::nullopt;
  const Dims x = rewriter.info(parted->inputs[0]).shape.value_or(Dims(4));
  const Dims wide = rewriter.info(merged->inputs[0]).shape.value_or(Dims(5));
  const Dim& repeats = wide[2];
  if (!repeats.known() || repeats.value() < 2 ||
      rewriter.info(parted->outputs[0]).shape != Dims{x[0], x[1], 1, x[2], x[3]} ||
      wide != Dims{x[0], x[1], repeats, x[2], x[3]}) {
    return std::nullopt;
  }
  // A computed size that is 0 would copy another, so shape inference often cannot tell what the target can.
  const Dims result{x[0], x[1] * repeats, x[2], x[3]};
  const bool merges = rewriter.info(name).shape == result ||
                      (merged->inputs.size() == 2 && rewriter.info(merged->inputs[1]).elements == result);
  return merges ? std::optional(RepeatedHeads{parted->inputs[0], repeats.value()}) : std::nullopt;
}

bool measure_before_repeating(const Node& node, Rewriter& rewriter) {
  const auto heads = is_op(node, "Shape") ? as_repeated_heads(node.inputs[0], rewriter) : std::nullopt;
  if (!heads) return false;
  const auto axis_of = [&](std::string_view attribute, int64_t fallback) {
    const int64_t axis = int_of(node, attribute, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + 4 : axis, 0, 4);
  };
  std::vector<int64_t> factors;
  for (int64_t axis = axis_of("start", 0); axis < axis_of("end", 4); ++axis)
    factors.push_back(axis == 1 ? heads->repeats : 1);
  const std::string sizes = rewriter.add_value("Shape", {heads->source}, node.attributes);
  rewriter.add(make_node("Mul", {sizes, rewriter.add_constant(vector_tensor(factors))}, node.outputs[0]));
  return true;
}

}  // namespace tercel
