#include "optimize/write_back.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/function_ref.h"
#include "graph/scope.h"
#include "ops/registry.h"
#include "optimize/nodes.h"
#include "optimize/upgrade_opset.h"

namespace tercel {
namespace {

/// Inner graphs come first.
void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit) {
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      for (Graph& inner : attribute.graphs) for_each_graph(inner, visit);
    }
  }
  visit(graph);
}

void drop_constant_nodes(Graph& graph, const Analysis& analysis) {
  std::erase_if(graph.nodes, [&](const Node& node) {
    return is_op(node, "Constant") && analysis.facts.at(node.outputs.front()).constant;
  });
}

std::unordered_set<std::string> defined_values(const Graph& graph) {
  std::unordered_set<std::string> names = given_values(graph);
  for (const Node& node : graph.nodes) names.insert(node.outputs.begin(), node.outputs.end());
  return names;
}

/// A subgraph cannot give a value of an enclosing graph as it is, and all constants are in the outermost.
void define_outputs(Graph& subgraph, int64_t opset, Analysis& analysis) {
  const std::unordered_set<std::string> defined = defined_values(subgraph);
  for (ValueDecl& output : subgraph.outputs) {
    if (defined.contains(output.name)) continue;
    const std::string outer = std::exchange(output.name, analysis.names.fresh(output.name));
    subgraph.nodes.emplace_back(make_node("Identity", {outer}, output.name)).opset = opset;
  }
}

/// The newest version of the standard domain that the model or one of its functions imports, or 0.
int64_t imported_opset(const ModelDef& model) {
  int64_t newest = 0;
  const auto look_at = [&](const std::vector<OpsetImport>& opsets) {
    for (const OpsetImport& opset : opsets) {
      if (opset.domain.empty() || opset.domain == "ai.onnx") newest = std::max(newest, opset.version);
    }
  };
  look_at(model.opsets);
  for (const Function& function : model.functions) look_at(function.opsets);
  return newest;
}

/// Rules and decompositions make their nodes at `kDecompositionOpset`. For an older model they use nothing
/// newer than `kOldestTargetOpset` but whole operators, and other engines run more of that opset.
void backdate_made_nodes(Graph& graph, int64_t imported, Analysis& analysis) {
  if (imported == kDecompositionOpset) return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!node.domain.empty() || node.opset != kDecompositionOpset) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    const int64_t opset = std::clamp(imported, kOldestTargetOpset, kDecompositionOpset);
    // ONNX Runtime has Swish at one opset alone.
    if (is_op(node, "Swish") && node.attributes.empty()) {
      const std::string gate = analysis.names.fresh(node.outputs[0]);
      graph.nodes.emplace_back(make_node("Sigmoid", node.inputs, gate)).opset = opset;
      node.op_type = "Mul";
      node.inputs.push_back(gate);
    }
    node.opset = std::max(opset, definition_of(node).schema.since);
    graph.nodes.push_back(std::move(node));
  }
}

/// One version for each domain that a node uses, and for the standard domain.
std::vector<OpsetImport> common_opsets(Graph& graph, int64_t imported, int64_t oldest) {
  constexpr int64_t kLayerNormalizationOpset = 17;
  std::map<std::string, std::set<int64_t>> versions;
  for_each_graph(graph, [&](const Graph& each) {
    for (const Node& node : each.nodes) {
      if (node.step) fail(ErrorCode::Internal, "a lowered graph cannot be written as ONNX");
      versions[node.domain].insert(node.opset);
      // ONNX Runtime's optimiser writes it into models of earlier opsets.
      if (is_op(node, "LayerNormalization") && node.opset < kLayerNormalizationOpset)
        versions[""].insert(kLayerNormalizationOpset);
    }
  });
  std::set<int64_t>& standard = versions[""];
  if (standard.empty() && imported > 0) standard.insert(imported);
  if (standard.size() != 1 || *standard.begin() < oldest) standard.insert(kOldestTargetOpset);

  std::vector<OpsetImport> opsets;
  for (const auto& [domain, used] : versions) {
    if (!domain.empty() && used.size() > 1) {
      unsupported(
          "the model and its functions import versions {} and {} of the domain \"{}\"; export it with one",
          *used.begin(), *used.rbegin(), domain);
    }
    opsets.push_back({domain, *used.rbegin()});
  }
  return opsets;
}

void upgrade_nodes(Graph& graph, int64_t opset, Analysis& analysis) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!node.domain.empty() || node.opset == opset) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    for (Node& each : upgrade_opset(std::move(node), opset, analysis)) graph.nodes.push_back(std::move(each));
  }
}

/// A node that a rule made takes the name of what it stands for. ONNX Runtime refuses two nodes of one name,
/// which inlining makes.
void name_nodes(Graph& graph) {
  NameSource names;
  for (Node& node : graph.nodes) {
    if (!node.name.empty()) node.name = names.fresh(node.name);
  }
  for (Node& node : graph.nodes) {
    if (node.name.empty() && !node.origins.empty()) node.name = names.fresh(node.origins.front());
  }
}

Type inferred_type(const ValueInfo& info) {
  Type type{.kind = info.kind, .element = info.kind == TypeKind::Sequence ? DataType::Undefined : info.type};
  for (const ValueInfo& inner : info.inner) type.inner.push_back(inferred_type(inner));
  if (info.kind == TypeKind::Tensor && info.shape) {
    type.shape.emplace();
    for (const Dim& size : *info.shape)
      type.shape->push_back({.size = size.known() ? std::optional(size.value()) : std::nullopt});
  }
  return info.optional ? Type{.kind = TypeKind::Optional, .inner = {std::move(type)}} : type;
}

/// Tercel reads a model that leaves its outputs' types out, but the standard asks for them.
void complete_outputs(Graph& graph, const Analysis& analysis) {
  for (ValueDecl& output : graph.outputs) {
    Type inferred = inferred_type(analysis.facts.at(output.name));
    if (output.type.kind == TypeKind::Tensor) {
      output.type.element = inferred.element;
      if (!output.type.shape) output.type.shape = std::move(inferred.shape);
    } else if (output.type.kind == TypeKind::Unknown) {
      output.type = std::move(inferred);
    }
  }
}

void add_initializers(Graph& graph, const Analysis& analysis, const Graph& original) {
  std::unordered_map<std::string_view, const Annotations*> annotations;
  for (const NamedTensor& initializer : original.initializers)
    annotations[initializer.name] = &initializer.annotations;
  for (const std::string& name : captured_values(graph)) {
    const auto found = annotations.find(name);
    graph.initializers.push_back(
        {.name = name,
         .tensor = analysis.facts.at(name).constant.value(),
         .annotations = found == annotations.end() ? Annotations() : *found->second});
  }
}

void keep_declarations(Graph& graph, const Graph& original) {
  const std::unordered_set<std::string> defined = defined_values(graph);
  for (const ValueDecl& value : original.value_infos) {
    if (defined.contains(value.name)) graph.value_infos.push_back(value);
  }
}

int64_t ir_version_for(int64_t opset, const ModelDef& original) {
  // Before version 4, each initializer had to be an input too.
  int64_t version = std::max<int64_t>(original.ir_version, 4);
  // The opsets that a model may be upgraded to, and the versions that came with them.
  constexpr std::array<std::pair<int64_t, int64_t>, 3> kReleases{{{21, 10}, {23, 11}, {24, 12}}};
  for (const auto& [first_opset, ir_version] : kReleases) {
    if (opset >= first_opset) version = std::max(version, ir_version);
  }
  return version;
}

}  // namespace

ModelDef write_back(Analysis analysis, const ModelDef& original, int64_t oldest_opset) {
  require_supported(analysis, original.source);
  const int64_t imported = imported_opset(original);
  Graph graph = std::move(analysis.graph);
  for_each_graph(graph, [&](Graph& each) {
    drop_constant_nodes(each, analysis);
    remove_dead_nodes(each);
    backdate_made_nodes(each, imported, analysis);
  });
  std::vector<OpsetImport> opsets;
  try {
    opsets = common_opsets(graph, imported, oldest_opset);
    for_each_graph(graph, [&](Graph& each) { upgrade_nodes(each, opsets.front().version, analysis); });
  } catch (const Error& error) {
    rethrow_in_source(original.source, error, error.code());
  }
  const int64_t opset = opsets.front().version;
  for_each_graph(graph, [&](Graph& each) {
    if (&each != &graph) define_outputs(each, opset, analysis);
    if (each.name.empty()) each.name = "graph";
    each.value_infos.clear();
    name_nodes(each);
  });
  complete_outputs(graph, analysis);
  add_initializers(graph, analysis, original.graph);
  for (NamedTensor& start : analysis.starting_values) graph.initializers.push_back(std::move(start));
  keep_declarations(graph, original.graph);
  return {.ir_version = ir_version_for(opset, original),
          .opsets = std::move(opsets),
          .producer_name = original.producer_name,
          .producer_version = original.producer_version,
          .domain = original.domain,
          .model_version = original.model_version,
          .graph = std::move(graph),
          .annotations = original.annotations,
          .source = original.source,
          .allow_newer_opset = original.allow_newer_opset};
}

}  // namespace tercel
