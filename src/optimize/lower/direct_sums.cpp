#include "optimize/lower/direct_sums.h"

#include <algorithm>
#include <cmath>

#include "optimize/nodes.h"
#include "steps/conv/conv_specs.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Walks a graph backwards, and follows the values whose last bits can change a result by much.
class SensitiveValues {
 public:
  explicit SensitiveValues(const Analysis& analysis) : analysis_(analysis) {}

  void walk(Graph& graph) {
    std::for_each(graph.nodes.rbegin(), graph.nodes.rend(), [this](Node& node) { visit(node); });
  }

 private:
  void visit(Node& node) {
    const bool feeds_sensitive =
        std::ranges::any_of(node.outputs, [&](const std::string& name) { return names_.contains(name); });
    if (const auto* conv = spec_of<ConvSpec>(node); conv && feeds_sensitive) {
      ConvSpec direct = *conv;
      direct.needs_direct_sums = true;
      node = as_step(std::move(node), std::move(direct));
    }
    if (traits_of(node).rounding == Traits::Rounding::Hides) return;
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

  /// It has a step or a pole, or its domain ends. Whatever gives integers or booleans has steps.
  bool magnifies_rounding(const Node& node) const {
    if (is_op(node, "Pow")) return !is_positive_whole_constant(node.inputs[1]);
    const auto is_discrete = [&](const std::string& name) {
      return !name.empty() && !is_float(analysis_.facts.at(name).type);
    };
    return std::ranges::any_of(node.outputs, is_discrete) ||
           traits_of(node).rounding == Traits::Rounding::Magnifies;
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
