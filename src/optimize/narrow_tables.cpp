#include "optimize/narrow_tables.h"

#include <algorithm>
#include <utility>

#include "optimize/nodes.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// A smaller table is widened once, at load, which saves a step in each run.
constexpr int64_t kLargeTableElements = int64_t{1} << 14;

/// By their outputs.
using TableWidenings = std::unordered_map<std::string, Node>;

bool widens_large_table(const Node& node, const Analysis& analysis) {
  if (!is_op(node, "Cast") && !is_op(node, "DequantizeLinear")) return false;
  const std::optional<Tensor>& table = analysis.facts.at(node.inputs[0]).constant;
  if (!table || table->size() < kLargeTableElements || !is_number(table->type()) ||
      bit_width(analysis.facts.at(node.outputs[0]).type) <= bit_width(table->type())) {
    return false;
  }
  if (is_op(node, "Cast")) return true;
  const std::optional<Shape> scales = static_shape(analysis.facts.at(node.inputs[1]));
  return scales && scales->size() <= 1 && element_count(*scales) == 1;
}

void swap_gathers(Graph& graph, TableWidenings& widenings, Analysis& analysis) {
  // Each goes after the node at its position.
  std::vector<std::pair<size_t, Node>> added;
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    Node& node = graph.nodes[position];
    for (Attribute& attribute : node.attributes) {
      for (Graph& inner : attribute.graphs) swap_gathers(inner, widenings, analysis);
    }
    if (widens_large_table(node, analysis)) widenings[node.outputs[0]] = node;
    if (!is_op(node, "Gather") || !widenings.contains(node.inputs[0])) continue;

    Node widening = widenings.at(node.inputs[0]);
    const std::string rows = analysis.names.fresh(node.outputs[0]);
    analysis.facts[rows] = tensor_info(analysis.facts.at(widening.inputs[0]).type);
    node.inputs[0] = std::exchange(widening.inputs[0], rows);
    widening.outputs[0] = std::exchange(node.outputs[0], rows);
    added.emplace_back(position, std::move(widening));
  }
  if (added.empty()) return;

  std::vector<Node> nodes;
  auto next = added.begin();
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    nodes.push_back(std::move(graph.nodes[position]));
    if (next != added.end() && next->first == position) nodes.push_back(std::move((next++)->second));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace

void gather_before_widening(Analysis& analysis) {
  TableWidenings widenings;
  if (analysis.missing.empty()) swap_gathers(analysis.graph, widenings, analysis);
}

}  // namespace tercel
