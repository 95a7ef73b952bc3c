#include "steps/chain_link.h"

#include "ops/math/activations.h"
#include "ops/math/unary_functions.h"

namespace tercel {

std::vector<ChainLink> chain_links_of(const NodeContext& node) {
  if (const auto* chain = spec_of<ChainSpec>(node.node())) return chain->links;
  if (!node.node().domain.empty() || !node.has_input(0) || node.type(0) != DataType::Float32) return {};
  // Before opset 7, operators did not broadcast as the kernels do.
  const std::optional<kernels::Binary> binary = traits_of(node.node()).binary_kernel;
  if (binary && node.node().inputs.size() == 2 && node.opset() >= 7) return {{*binary, 0, 1}};
  if (const auto activation = activation_of(node)) return {{*activation}};
  const std::optional<UnaryFunction> function = unary_function_of(node);
  const auto* kernel = function ? std::get_if<kernels::Unary>(&function->kernel) : nullptr;
  if (!kernel) return {};
  return {{ChainLink::Unary{*kernel, function->alpha.value, function->beta.value}}};
}

}  // namespace tercel
