// MatMul, a scale, a Where, an Add, Softmax, a guard against NaN and MatMul, of which only the products and
// the Softmax must be there.

#include <algorithm>
#include <numeric>

#include "optimize/lower/attention_operand.h"
#include "optimize/match.h"
#include "optimize/rules.h"

namespace tercel {
namespace {

/// What stands between the product of queries and keys, and the Softmax.
struct SpeltScores {
  const Node* product = nullptr;
  double scale = 1;
  std::string condition;
  double fill = 0;
  bool fills_where = false;
  std::string bias;
};

SpeltScores scaled_scores(const std::string& name, const Rewriter& rewriter) {
  SpeltScores scores;
  const std::string* unscaled = unscaled_value(name, scores.scale, rewriter);
  scores.product = rewriter.sole_producer(unscaled ? *unscaled : name, "MatMul");
  return scores;
}

SpeltScores filled_scores(const std::string& name, const Rewriter& rewriter) {
  const Node* where = rewriter.sole_producer(name, "Where");
  if (!where) return scaled_scores(name, rewriter);
  for (const bool fills_where : {true, false}) {
    const std::string& kept = where->inputs[fills_where ? 2 : 1];
    const std::optional<double> fill = scalar_beside(where->inputs[fills_where ? 1 : 2], kept, rewriter);
    if (!fill) continue;
    SpeltScores scores = scaled_scores(kept, rewriter);
    scores.condition = where->inputs[0];
    scores.fill = *fill;
    scores.fills_where = fills_where;
    return scores;
  }
  return {};
}

SpeltScores biased_scores(const std::string& name, const Rewriter& rewriter) {
  const Node* sum = rewriter.sole_producer(name, "Add");
  if (!sum || !is_binary(*sum, "Add")) return filled_scores(name, rewriter);
  for (const auto& [unbiased, bias] : either_order(*sum)) {
    SpeltScores scores = filled_scores(unbiased, rewriter);
    scores.bias = bias;
    if (scores.product) return scores;
  }
  return {};
}

/// The Softmax in Where(IsNaN(softmax), 0, softmax).
const Node* guarded_softmax(const std::string& name, const Rewriter& rewriter) {
  const Node* where = rewriter.sole_producer(name, "Where");
  const Node* test = where ? rewriter.sole_producer(where->inputs[0], "IsNaN") : nullptr;
  if (!test || test->inputs[0] != where->inputs[2]) return nullptr;
  const bool gives_zero = scalar_beside(where->inputs[1], where->inputs[2], rewriter) == 0.0;
  return gives_zero ? rewriter.producer(where->inputs[2], "Softmax") : nullptr;
}

bool replace_attention(const Node& node, Rewriter& rewriter) {
  const Node* guarded = guarded_softmax(node.inputs[0], rewriter);
  const Node* softmax = guarded ? guarded : rewriter.sole_producer(node.inputs[0], "Softmax");
  const int64_t rank = rewriter.rank(node.outputs[0]);
  if (!softmax || rank < 3) return false;
  const int64_t axis = int_of(*softmax, "axis", softmax->opset < 13 ? 1 : -1);
  const SpeltScores scores = biased_scores(softmax->inputs[0], rewriter);
  if (!scores.product || (axis != -1 && axis != rank - 1)) return false;
  const std::array names{scores.product->inputs[0], scores.product->inputs[1], node.inputs[1]};
  const auto has_full_rank = [&](const std::string& name) { return rewriter.rank(name) == rank; };
  if (!std::all_of(names.begin(), names.end(), has_full_rank)) return false;

  std::vector<int64_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  Node fused = make_internal_node(
      "FusedAttention", {}, "",
      {ints_attribute("output_axes", axes), float_attribute("fill", static_cast<float>(scores.fill)),
       int_attribute("fills_where", scores.fills_where ? 1 : 0),
       int_attribute("zeroes_nan", guarded ? 1 : 0)});
  double scale = scores.scale;
  const auto add_operand = [&](const std::string& role, const std::string& name, OperandFreedom freedom) {
    const AttentionOperand operand = trace_operand(name, freedom, rewriter);
    fused.inputs.push_back(operand.source);
    set_attribute(fused, ints_attribute(role + "_axes", operand.axes));
    set_attribute(fused, int_attribute(role + "_part", operand.part));
    scale *= operand.scale;
  };
  add_operand("q", names[0], {.scales = true});
  add_operand("k", names[1], {.scales = true, .moves_last_axis = true});
  add_operand("v", names[2], {.moves_last_axis = true});
  set_attribute(fused, float_attribute("scale", static_cast<float>(scale)));
  fused.inputs.insert(fused.inputs.end(), {scores.condition, scores.bias});
  fused.origins = scores.product->origins;
  rewriter.add_fused(std::move(fused));
  return true;
}

bool absorb_output_transpose(const Node& node, Rewriter& rewriter) {
  const Node* attention = rewriter.sole_producer(node.inputs[0], "FusedAttention");
  if (!attention) return false;
  const std::vector<int64_t> before = ints_of(*attention, "output_axes");
  std::vector<int64_t> axes = permutation_of(node, rewriter);
  if (axes.back() != std::ssize(axes) - 1) return false;
  for (int64_t& axis : axes) axis = before[axis];
  Node fused = *attention;
  set_attribute(fused, ints_attribute("output_axes", axes));
  rewriter.add_fused(std::move(fused));
  return true;
}

}  // namespace

bool fuse_attention(const Node& node, Rewriter& rewriter) {
  if (!gives_floats(node, rewriter)) return false;
  if (is_op(node, "Transpose")) return absorb_output_transpose(node, rewriter);
  return is_op(node, "MatMul") && replace_attention(node, rewriter);
}

}  // namespace tercel
