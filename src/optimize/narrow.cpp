#include "optimize/narrow.h"

#include <algorithm>
#include <array>

#include "base/function_ref.h"
#include "optimize/integer/bytes.h"
#include "optimize/rules.h"

namespace tercel {
namespace {

/// Subgraphs are searched too.
bool has_node_that(const Graph& graph, FunctionRef<bool(const Node&)> matches) {
  const auto in_graph = [&](const Graph& inner) { return has_node_that(inner, matches); };
  const auto in_attribute = [&](const Attribute& each) { return std::ranges::any_of(each.graphs, in_graph); };
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return matches(node) || std::ranges::any_of(node.attributes, in_attribute);
  });
}

bool has_integer_product(const Graph& graph) {
  return has_node_that(graph, [](const Node& node) { return is_integer_product(node); });
}

bool has_dequantization(const Graph& graph) {
  return has_node_that(graph, [](const Node& node) { return is_op(node, "DequantizeLinear"); });
}

void note_qdq_groups(Analysis& analysis, std::span<const Rule> first_rules) {
  Rewriter::apply(analysis, first_rules);
  // Only now is it known which products no QuantizeLinear follows.
  const auto is_unnoted = [&](const Node& node) {
    return weights_channel_axis(node) && !analysis.integer_sums.contains(node.outputs[0]);
  };
  if (has_node_that(analysis.graph, is_unnoted)) Rewriter::apply(analysis, std::array{note_real_result});
}

}  // namespace

bool widens_weights(const Node& node, const Analysis& analysis) {
  const bool casts = is_op(node, "Cast");
  if (!casts && !is_op(node, "DequantizeLinear") && !is_op(node, "DequantizePacked")) return false;
  const auto stored = node.inputs.empty() ? analysis.facts.end() : analysis.facts.find(node.inputs.front());
  if (stored == analysis.facts.end() || !stored->second.constant) return false;
  if (!casts) return true;
  // Scalars and vectors are sizes, bounds and biases, which other rules need as numbers.
  const Tensor& weights = *stored->second.constant;
  const DataType type = NodeContext(node, {}).get_data_type("to");
  return weights.rank() >= 2 && is_number(weights.type()) && is_float(type) &&
         bit_width(type) > bit_width(weights.type());
}

bool is_integer_product(const Node& node) {
  return is_op(node, "ConvInteger") || is_op(node, "MatMulInteger") || is_op(node, "QLinearConv") ||
         is_op(node, "QLinearMatMul");
}

std::optional<Quantization> quantization_of(const Node* node, const Rewriter& rewriter) {
  if (!node) return std::nullopt;
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(*node);
  return quantization_of(NodeContext(*node, inputs));
}

std::optional<int64_t> weights_channel_axis(const Node& node) {
  if (is_op(node, "Conv")) return 0;
  if (is_op(node, "Gemm")) return int_of(node, "transB", 0) != 0 ? 0 : 1;
  if (is_op(node, "MatMul") || (is_op(node, "ConvTranspose") && int_of(node, "group", 1) == 1)) return 1;
  return std::nullopt;
}

void note_integer_operators(Analysis& analysis) {
  if (has_dequantization(analysis.graph))
    note_qdq_groups(analysis, std::array{write_as_qdq, note_quantized_result});
}

void write_integer_operators(Analysis& analysis) {
  if (has_dequantization(analysis.graph)) note_qdq_groups(analysis, std::array{note_quantized_result});
  if (!analysis.integer_sums.empty()) Rewriter::apply(analysis, std::array{restore_integer_sums});
  analysis.integer_sums.clear();
}

void lower_narrow_types(Analysis& analysis) {
  const auto is_bytes = [&](const std::string& name) {
    const auto found = analysis.facts.find(name);
    return found != analysis.facts.end() && is_byte_type(found->second.type);
  };
  const auto is_narrow = [&](const Node& node) {
    return std::ranges::any_of(node.inputs, is_bytes) || std::ranges::any_of(node.outputs, is_bytes) ||
           widens_weights(node, analysis);
  };
  if (!has_node_that(analysis.graph, is_narrow)) return;
  Rewriter::apply(analysis, std::array{use_unsigned_bytes, tabulate_bytes, lower_integers,
                                       restore_integer_sums, keep_weights_narrow});
  analysis.integer_sums.clear();
}

void canonicalize_quantization(Analysis& analysis) {
  // This comes before folding, which would leave only the product of two scales.
  if (has_integer_product(analysis.graph)) Rewriter::apply(analysis, std::array{write_as_qdq});
  analysis.folding = Folding::KeepNarrow;
}

void widen(Analysis& analysis) {
  // A pass of its own, as the next folds each DequantizeLinear before it comes to the product.
  if (!analysis.integer_sums.empty() || has_integer_product(analysis.graph))
    Rewriter::apply(analysis, std::array{restore_integer_sums, convolve_integers_as_floats});
  analysis.integer_sums.clear();
  analysis.folding = Folding::All;
  if (has_node_that(analysis.graph, [&](const Node& node) { return widens_weights(node, analysis); }))
    Rewriter::apply(analysis, kSimplifyRules);
}

}  // namespace tercel
