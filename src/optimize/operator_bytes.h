#pragma once

#include <cstddef>

#include "graph/graph.h"

namespace tercel {

/// An estimate of an operator's memory, apart from tensors, which count themselves. It is the tables that are
/// made from long attributes, such as the trees of a forest.
struct OperatorBytes {
  std::size_t kept = 0;
  std::size_t while_built = 0;
};

inline OperatorBytes operator_bytes(const Node& node) {
  std::size_t lists = 0;
  for (const Attribute& attribute : node.attributes) {
    // Numbers are widened to eight bytes.
    std::size_t numbers = attribute.floats.size() + attribute.ints.size();
    for (const NamedTensor& each : attribute.tensors)
      numbers += node.op_type == "Constant" ? 0 : each.tensor.size();
    lists += numbers * sizeof(double) + attribute.strings.size() * sizeof(std::string);
  }
  return {.kept = lists / 2, .while_built = lists * 3 / 2};
}

}  // namespace tercel
