// Attention becomes a step: either an attention operator, or the pattern of MatMul, a scale, a Where, an Add,
// Softmax, a guard against NaN and MatMul, of which only the products and the Softmax must be there.

#include <algorithm>
#include <numeric>

#include "ops/attention/dot_product_attention.h"
#include "ops/step_spec.h"
#include "optimize/lower/attention_operand.h"
#include "optimize/lower/repeated_heads.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/attention/operator_attention.h"
#include "steps/attention/pattern_attention.h"

namespace tercel {
namespace {

/// What stands between the product of queries and keys, and the Softmax.
struct MatchedScores {
  const Node* product = nullptr;
  double scale = 1;
  std::string condition;
  double fill = 0;
  bool fills_where = false;
  std::string bias;
};

MatchedScores scaled_scores(const std::string& name, const Rewriter& rewriter) {
  MatchedScores scores;
  const std::string* unscaled = unscaled_value(name, scores.scale, rewriter);
  scores.product = rewriter.sole_producer(unscaled ? *unscaled : name, "MatMul");
  return scores;
}

MatchedScores filled_scores(const std::string& name, const Rewriter& rewriter) {
  const Node* where = rewriter.sole_producer(name, "Where");
  if (!where) return scaled_scores(name, rewriter);
  for (const bool fills_where : {true, false}) {
    const std::string& kept = where->inputs[fills_where ? 2 : 1];
    const std::optional<double> fill = scalar_beside(where->inputs[fills_where ? 1 : 2], kept, rewriter);
    if (!fill) continue;
    MatchedScores scores = scaled_scores(kept, rewriter);
    scores.condition = where->inputs[0];
    scores.fill = *fill;
    scores.fills_where = fills_where;
    return scores;
  }
  return {};
}

MatchedScores biased_scores(const std::string& name, const Rewriter& rewriter) {
  const Node* sum = rewriter.sole_producer(name, "Add");
  if (!sum || !is_binary(*sum, "Add")) return filled_scores(name, rewriter);
  for (const auto& [unbiased, bias] : either_order(*sum)) {
    MatchedScores scores = filled_scores(unbiased, rewriter);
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

/// Moves keys and values back to before their heads were repeated, and returns how often that was.
int64_t undo_repeats(AttentionOperand& keys, AttentionOperand& values, const Rewriter& rewriter) {
  const auto repeated = [&](const AttentionOperand& operand) {
    const bool has_heads_in_place = operand.view.axes.size() == 4 && operand.view.axes[1] == 1;
    return has_heads_in_place ? as_repeated_heads(operand.source, rewriter) : std::nullopt;
  };
  const std::optional<RepeatedHeads> of_keys = repeated(keys);
  const std::optional<RepeatedHeads> of_values = repeated(values);
  if (!of_keys || !of_values || of_keys->repeats != of_values->repeats) return 1;
  keys.source = of_keys->source;
  values.source = of_values->source;
  return of_keys->repeats;
}

bool replace_attention_pattern(const Node& node, Rewriter& rewriter) {
  const Node* guarded = guarded_softmax(node.inputs[0], rewriter);
  const Node* softmax = guarded ? guarded : rewriter.sole_producer(node.inputs[0], "Softmax");
  const int64_t rank = rewriter.rank(node.outputs[0]);
  if (!softmax) {
    return rewriter.producer(node.inputs[0], "Softmax") &&
           rewriter.decline("the Softmax's result is also read elsewhere, so this is not fused as attention");
  }
  const int64_t axis = int_of(*softmax, "axis", softmax->opset < 13 ? 1 : -1);
  const MatchedScores scores = biased_scores(softmax->inputs[0], rewriter);
  if (!scores.product)
    return rewriter.decline(
        "attention needs scores that are a MatMul's, at most scaled and masked, and read once");
  if (axis != -1 && axis != rank - 1)
    return rewriter.decline("attention needs a Softmax along the last axis");
  const std::array names{scores.product->inputs[0], scores.product->inputs[1], node.inputs[1]};
  const auto has_full_rank = [&](const std::string& name) { return rewriter.rank(name) == rank; };
  if (rank < 3 || !std::all_of(names.begin(), names.end(), has_full_rank))
    return rewriter.decline("attention needs queries, keys and values of one rank, which is at least 3");

  const AttentionOperand q = trace_operand(names[0], {.scales = true}, rewriter);
  AttentionOperand k = trace_operand(names[1], {.scales = true, .moves_last_axis = true}, rewriter);
  AttentionOperand v = trace_operand(names[2], {.moves_last_axis = true}, rewriter);
  PatternAttentionSpec spec{
      .operands = {q.view, k.view, v.view},
      .output_axes = std::vector<int64_t>(rank),
      .rule = {.scale = static_cast<float>(scores.scale * q.scale * k.scale),
               .fill = static_cast<float>(scores.fill),
               .fills_where = scores.fills_where,
               .zeroed = guarded ? kernels::ZeroedRows::Undefined : kernels::ZeroedRows::None}};
  spec.repeats = undo_repeats(k, v, rewriter);
  std::iota(spec.output_axes.begin(), spec.output_axes.end(), 0);
  Node fused = make_step(std::move(spec), {q.source, k.source, v.source, scores.condition, scores.bias}, "");
  fused.origins = scores.product->origins;
  rewriter.add_fused(std::move(fused));
  return true;
}

bool absorb_output_transpose(const Node& node, Rewriter& rewriter) {
  const Node* attention = rewriter.sole_producer(node.inputs[0]);
  const auto* before = spec_of<PatternAttentionSpec>(attention);
  if (!before) return false;
  PatternAttentionSpec spec = *before;
  spec.output_axes = permutation_of(node, rewriter);
  if (spec.output_axes.back() != std::ssize(spec.output_axes) - 1) return false;
  for (int64_t& axis : spec.output_axes) axis = before->output_axes[axis];
  rewriter.add_fused(as_step(*attention, std::move(spec)));
  return true;
}

bool replace_attention_operator(const Node& node, Rewriter& rewriter) {
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(node);
  const NodeContext context(node, inputs);
  const std::unique_ptr<Operator> op = definition_of(node).make(context);
  const AttentionOptions& options = dynamic_cast<const DotProductAttention&>(*op).options();
  const auto has_doubles = [&](size_t i) {
    return context.has_input(i) && context.type(i) == DataType::Float64;
  };
  if (options.needs_doubles || has_doubles(0) || has_doubles(2))
    return rewriter.decline("the fast kernel does not compute in float64");
  rewriter.add(as_step(node, OperatorAttentionSpec{options}));
  return true;
}

}  // namespace

bool fuse_attention(const Node& node, Rewriter& rewriter) {
  const bool is_fused = node.op_type == "MultiHeadAttention" || node.op_type == "GroupQueryAttention";
  if (is_op(node, "Attention") || (node.domain == kMicrosoftDomain && is_fused))
    return replace_attention_operator(node, rewriter);
  if (!gives_floats(node, rewriter)) return false;
  if (is_op(node, "Transpose")) return absorb_output_transpose(node, rewriter);
  return is_op(node, "MatMul") && replace_attention_pattern(node, rewriter);
}

}  // namespace tercel
