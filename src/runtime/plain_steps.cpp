#include "runtime/plain_steps.h"

#include "ops/evaluate.h"
#include "ops/registry.h"
#include "optimize/nodes.h"
#include "runtime/program.h"

namespace tercel {
namespace {

ValueInfo with_moderate_sizes(ValueInfo info) {
  constexpr int64_t kModerateSize = 64;
  if (!info.shape) return info;
  for (Dim& size : *info.shape) size = size.known() ? size : kModerateSize;
  return info;
}

bool is_worth_a_kernel(const ValueInfo& info) {
  constexpr int64_t kLeastElements = 1024;
  const std::optional<Shape> shape = static_shape(info);
  return info.kind == TypeKind::Tensor && info.type != DataType::String && !info.content_causes &&
         !info.constant && (!shape || element_count(*shape) >= kLeastElements);
}

bool takes_plain_path(const Node& node, const Analysis& analysis) {
  const auto is_large = [&](const std::string& name) {
    return !name.empty() && is_worth_a_kernel(analysis.facts.at(name));
  };
  if (node.step ||
      !(std::ranges::any_of(node.inputs, is_large) || std::ranges::any_of(node.outputs, is_large)))
    return false;
  std::vector<const ValueInfo*> inputs = input_facts(node, analysis);
  std::vector<ValueInfo> sized(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) inputs[i] = &(sized[i] = with_moderate_sizes(*inputs[i]));
  }
  try {
    const std::unique_ptr<Operator> op = definition_of(node).make(NodeContext(node, inputs));
    if (op->is_view()) return false;
    if (op->makes_outputs()) return !definition_of(node).schema.any_kind;
    op->pack(InputInfos(inputs));
    InferContext context(node, inputs);
    infer_outputs(*op, context);
    return has_static_outputs(context) && !context.output(0).content_causes && !context.output(0).constant &&
           make_task(*op, context, /*fast=*/true).kernel() == kPlainKernel;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Internal) throw;
    return false;  // These sizes do not suit it.
  }
}

void add_plain_origins(const Graph& graph, const Analysis& analysis, std::vector<std::string>& origins) {
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& inner : attribute.graphs) add_plain_origins(inner, analysis, origins);
    }
    if (!has_subgraphs(node) && !node.origins.empty() && takes_plain_path(node, analysis))
      origins.push_back(node.origins.front());
  }
}

}  // namespace

std::vector<std::string> origins_of_plain_steps(Analysis analysis) {
  if (!analysis.missing.empty()) return {};
  optimize_for_cpu(analysis);
  remove_dead_nodes(analysis.graph);
  std::vector<std::string> origins;
  if (analysis.missing.empty()) add_plain_origins(analysis.graph, analysis, origins);
  return origins;
}

}  // namespace tercel
