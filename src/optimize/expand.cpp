#include "optimize/expand.h"

#include "formats/onnx_text/parser.h"
#include "optimize/nodes.h"
#include "optimize/normalize.h"

namespace tercel {
namespace {

std::optional<std::vector<Node>> taken_branch(const NodeContext& context) {
  const Tensor* condition = context.constant(0);
  if (!condition || condition->type() != DataType::Bool || condition->size() != 1) return std::nullopt;
  const Graph& branch =
      context.get_graph(condition->flatten().get<bool>({0}) ? "then_branch" : "else_branch");
  const Node& node = context.node();
  if (!branch.inputs.empty() || branch.outputs.size() != node.outputs.size()) return std::nullopt;

  std::vector<Node> nodes = branch.nodes;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (context.has_output(i)) nodes.push_back(identity_for(node, i, branch.outputs[i].name));
  }
  return nodes;
}

}  // namespace

std::optional<std::vector<Node>> expand(const NodeContext& node, const OpDef& definition,
                                        Analysis& analysis) {
  if (node.node().domain.empty() && node.node().op_type == "If") return taken_branch(node);
  const std::string text = definition.decompose ? definition.decompose(node) : "";
  if (text.empty()) return std::nullopt;
  node.require_all_read();
  Function function = parse_function(text);
  function.domain = kInternalDomain;
  return inline_call(node.node(), function, analysis);
}

}  // namespace tercel
