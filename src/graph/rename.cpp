#include "graph/rename.h"

#include <algorithm>

#include "graph/scope.h"

namespace tercel {

void rename_in_nodes(Graph& graph, const std::string& from, const std::string& to, bool rename_definition) {
  for (Node& node : graph.nodes) {
    std::replace(node.inputs.begin(), node.inputs.end(), from, to);
    if (rename_definition) std::replace(node.outputs.begin(), node.outputs.end(), from, to);
    for (Attribute& attribute : node.attributes) {
      for (Graph& subgraph : attribute.graphs) {
        const std::vector<std::string> captured = captured_values(subgraph);
        if (std::find(captured.begin(), captured.end(), from) == captured.end()) continue;
        rename_in_nodes(subgraph, from, to, false);
        for (ValueDecl& output : subgraph.outputs) {
          if (output.name == from) output.name = to;
        }
      }
    }
  }
}

}  // namespace tercel
