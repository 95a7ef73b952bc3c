// Several element-wise operators on floats as one step.
#pragma once

#include <variant>
#include <vector>

#include "kernels/activation.h"
#include "kernels/binary.h"
#include "kernels/unary.h"
#include "ops/step_spec.h"

namespace tercel {

struct ChainLink {
  static constexpr size_t kMost = 8;

  struct Unary {
    kernels::Unary kernel{};
    float alpha = 0;
    float beta = 0;

    bool operator==(const Unary&) const = default;
  };

  std::variant<kernels::Activation, Unary, kernels::Binary> function;
  /// An input of the step, or `~k` for the result of link `k`. A function of one value has it twice.
  int64_t first = 0;
  int64_t second = 0;

  bool operator==(const ChainLink&) const = default;
};

struct ChainSpec {
  /// They form a tree, in an order in which they can run: each result but the last is read once. Every result
  /// has the shape of the output.
  std::vector<ChainLink> links;

  static std::string_view name() { return "ElementwiseChain"; }
  static std::string_view familiar_type() { return "Elementwise"; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const ChainSpec&) const = default;
};

/// The links that compute a node from its inputs, or none if it is not element-wise with a float kernel.
std::vector<ChainLink> chain_links_of(const NodeContext& node);

}  // namespace tercel
