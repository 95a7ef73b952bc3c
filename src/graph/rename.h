#pragma once

#include "graph/graph.h"

namespace tercel {

/// Renames a value in the nodes of `graph`, and in the subgraphs that capture it.
void rename_in_nodes(Graph& graph, const std::string& from, const std::string& to, bool rename_definition);

}  // namespace tercel
