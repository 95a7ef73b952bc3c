#include "codegen/portable_graph.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "codegen/fusions/fusions.h"
#include "graph/scope.h"
#include "optimize/passes.h"
#include "runtime/summary.h"

namespace tercel {
namespace {

void require_fixed_inputs(const ModelDef& model, const Analysis& analysis) {
  std::vector<std::string> lines;
  for (const ValueDecl& input : analysis.graph.inputs) {
    const ValueInfo& info = analysis.facts.at(input.name);
    if (info.kind != TypeKind::Tensor || info.optional || static_shape(info)) continue;
    lines.push_back(fmt::format("input '{}' is {}, but C needs fixed sizes", input.name, describe(info)));
  }
  if (lines.empty()) return;
  std::vector<std::string> pins;
  for (const CauseSummary& cause : summarize(model).causes) {
    const bool is_new = std::find(pins.begin(), pins.end(), cause.pin) == pins.end();
    if (!cause.pin.empty() && is_new) pins.push_back(cause.pin);
  }
  lines.push_back(fmt::format("pin them with {}", pins.empty() ? "--dim or --shape" : join(pins, " ")));
  throw Error(ErrorCode::Unsupported, located_message(model.source, std::nullopt, join(lines, "; ")));
}

/// Cuts off the nodes of which nothing is known, so that those before them can still be checked.
void keep_known_nodes(Analysis& analysis) {
  const auto is_known = [&](const std::string& name) {
    const auto found = analysis.facts.find(name);
    return found != analysis.facts.end() && found->second.kind != TypeKind::Unknown;
  };
  const auto is_cut = [&](const Node& node) {
    return std::none_of(node.outputs.begin(), node.outputs.end(), is_known);
  };
  Graph& graph = analysis.graph;
  std::erase_if(graph.outputs, [&](const ValueDecl& output) { return !is_known(output.name); });
  for (const Node& node : graph.nodes) {
    if (!is_cut(node)) continue;
    for (const std::string& name : used_values(node)) {
      if (is_known(name)) graph.outputs.push_back({name});
    }
  }
  std::erase_if(graph.nodes, is_cut);
}

}  // namespace

Analysis portable_graph(const ModelDef& model) {
  Analysis analysis = analyze(model);
  require_fixed_inputs(model, analysis);
  if (!analysis.missing.empty()) keep_known_nodes(analysis);
  simplify(analysis);
  Rewriter::apply(analysis, kEarlyFusions);
  constexpr std::array kFusions{lower_grouped_conv_transpose, fuse_pool, fuse_channel_pair,
                                drop_unused_states, fuse_sequence_reader};
  lower(analysis, {.own_fusions = kFusions});
  remove_dead_nodes(analysis.graph);
  return analysis;
}

}  // namespace tercel
