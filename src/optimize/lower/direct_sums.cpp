#include "optimize/lower/direct_sums.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "optimize/nodes.h"
#include "tensor/access.h"

namespace tercel {
namespace {

bool is_any_op(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::ranges::any_of(op_types, [&](std::string_view op_type) { return is_op(node, op_type); });
}

/// Walks a graph backwards, and follows the values whose last bits can change a result by much.
class SensitiveValues {
 public:
  explicit SensitiveValues(const Analysis& analysis) : analysis_(analysis) {}

  void walk(Graph& graph) {
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) visit(*node);
  }

 private:
  void visit(Node& node) {
    const bool feeds_sensitive =
        std::ranges::any_of(node.outputs, [&](const std::string& name) { return names_.contains(name); });
    if (feeds_sensitive && is_op(node, "ChannelsLastConv"))
      node.attributes.push_back(int_attribute("direct_sums", 1));
    if (hides_rounding(node)) return;
    const bool has_subgraphs = walk_subgraphs(node);
    if (feeds_sensitive || has_subgraphs || magnifies_rounding(node)) {
      names_.insert(node.inputs.begin(), node.inputs.end());
      names_.erase("");  // What is left out.
    } else if (is_op(node, "Div")) {
      names_.insert(node.inputs[1]);
    }
  }

  /// What goes into or out of a subgraph is taken to be sensitive.
  bool walk_subgraphs(Node& node) {
    bool found = false;
    for (Attribute& attribute : node.attributes) {
      for (Graph& graph : attribute.graphs) {
        for (const ValueDecl& output : graph.outputs) names_.insert(output.name);
        walk(graph);
        found = true;
      }
    }
    return found;
  }

  /// It reads no values, or adds up many, with rounding errors of its own.
  static bool hides_rounding(const Node& node) {
    return is_any_op(
        node, {"Shape", "Size", "Conv", "ChannelsLastConv", "ConvTranspose", "ChannelsLastConvTranspose",
               "Gemm", "MatMul", "FusedAttention", "GlobalAveragePool", "ChannelsLastGlobalAveragePool",
               "ReduceMean", "ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2"});
  }

  /// It has a step or a pole, or its domain ends. Whatever gives integers or booleans has steps.
  bool magnifies_rounding(const Node& node) const {
    if (is_op(node, "Pow")) return !is_positive_whole_constant(node.inputs[1]);
    const auto is_discrete = [&](const std::string& name) {
      return !name.empty() && !is_float(analysis_.facts.at(name).type);
    };
    return std::ranges::any_of(node.outputs, is_discrete) ||
           is_any_op(node,
                     {"Floor", "Ceil", "Round", "Sign", "Mod", "Hardmax", "ThresholdedRelu", "Shrink",
                      "Unique", "Sqrt", "Log", "Log1p", "Reciprocal", "Acos", "Asin", "Acosh", "Atanh"});
  }

  bool is_positive_whole_constant(const std::string& name) const {
    const std::optional<Tensor>& constant = analysis_.facts.at(name).constant;
    if (!constant || constant->size() != 1) return false;
    const double value = to_vector<double>(*constant).front();
    return value > 0 && value == std::trunc(value);
  }

  const Analysis& analysis_;
  std::unordered_set<std::string> names_;
};

}  // namespace

void require_direct_sums(Analysis& analysis) { SensitiveValues(analysis).walk(analysis.graph); }

}  // namespace tercel
