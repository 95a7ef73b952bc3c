#include "codegen/portable_graph.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "codegen/fusions/fusions.h"
#include "codegen/integer/integer_rules.h"
#include "graph/model_access.h"
#include "graph/scope.h"
#include "optimize/narrow.h"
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

PortableGraph portable_graph(const ModelDef& model) {
  PortableGraph graph{analyze(model)};
  Analysis& analysis = graph.analysis;
  require_fixed_inputs(model, analysis);
  if (analysis.missing.empty()) {
    graph.state = make_state_private(model, analysis);
  } else {
    keep_known_nodes(analysis);
  }
  canonicalize_quantization(analysis);
  Rewriter::apply(analysis, std::array{recognise_tflite_lstm, fix_average, fix_elementwise});
  note_integer_operators(analysis);
  simplify(analysis);
  Rewriter::apply(analysis, kEarlyFusions);
  lower(analysis, {.narrow_types = true});
  Rewriter::apply(analysis, std::array{fix_lowered_step, drop_dead_channels, lower_grouped_conv_transpose});
  remove_dead_nodes(analysis.graph);
  return graph;
}

void fuse_for_c(Analysis& analysis) {
  if (!analysis.missing.empty()) return;
  Rewriter::apply(analysis,
                  std::array{fuse_pool, fuse_channel_pair, drop_unused_states, fuse_sequence_reader});
  remove_dead_nodes(analysis.graph);
}

Model desk_model(const PortableGraph& graph, std::span<const std::string> values) {
  const Analysis& analysis = graph.analysis;
  ModelDef model;
  model.graph = analysis.graph;
  model.graph.value_infos.clear();
  for (const std::string& name : values) {
    if (std::ranges::count(model.graph.outputs, name, &ValueDecl::name) == 0)
      model.graph.outputs.push_back({name});
  }
  std::set<std::string> used;
  for (const ValueDecl& output : model.graph.outputs) used.insert(output.name);
  for (const Node& node : model.graph.nodes) {
    for (const std::string& name : used_values(node)) used.insert(name);
  }
  for (const Node& node : model.graph.nodes) {
    for (const std::string& name : node.outputs) used.erase(name);
  }
  for (const std::string& name : used) {
    if (const auto& constant = analysis.facts.at(name).constant)
      model.graph.initializers.push_back({name, constant->clone()});
  }
  for (const PrivateState& state : graph.state) {
    declare_state(model, state);
    model.graph.initializers.push_back({state.input, state.start});
  }
  return ModelAccess::wrap(std::move(model));
}

}  // namespace tercel
