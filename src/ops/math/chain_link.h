// The steps of the internal operator ElementwiseChain, and how its node holds them.
#pragma once

#include <vector>

#include "ops/node_context.h"

namespace tercel {

/// A chain's links form a tree, in an order in which they can run: each result but the last is read once.
/// Every result has the shape of the output.
struct ChainLink {
  static constexpr size_t kMost = 8;

  enum class Family { Activation, Unary, Binary };

  Family family = Family::Activation;
  /// An enumerator of the family's kernel.
  int64_t function = 0;
  /// An input of the node, or `~k` for the result of link `k`. A function of one value has it twice.
  int64_t first = 0;
  int64_t second = 0;
  float alpha = 0;
  float beta = 0;
};

/// The links that compute a node from its inputs, or none if it is not element-wise with a float kernel.
std::vector<ChainLink> chain_links_of(const NodeContext& node);
void set_chain_links(Node& node, const std::vector<ChainLink>& links);

}  // namespace tercel
