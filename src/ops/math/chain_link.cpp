#include "ops/math/chain_link.h"

#include "kernels/binary.h"
#include "ops/math/activations.h"
#include "ops/math/unary_functions.h"

namespace tercel {
namespace {

std::optional<kernels::Binary> binary_kernel_of(const Node& node) {
  using enum kernels::Binary;
  constexpr auto kKernels = std::to_array<std::pair<std::string_view, kernels::Binary>>({{"Add", Add},
                                                                                         {"Sum", Add},
                                                                                         {"Sub", Sub},
                                                                                         {"Mul", Mul},
                                                                                         {"Div", Div},
                                                                                         {"Min", Min},
                                                                                         {"Max", Max},
                                                                                         {"PRelu", PRelu}});
  if (node.inputs.size() != 2 || node.opset < 7) return std::nullopt;
  for (const auto& [name, kernel] : kKernels) {
    if (node.op_type == name) return kernel;
  }
  return std::nullopt;
}

std::vector<ChainLink> stored_chain_links(const NodeContext& node) {
  const std::vector<int64_t> codes = node.get_ints("links");
  const std::vector<float> parameters = node.get_floats("parameters");
  std::vector<ChainLink> links;
  for (size_t i = 0; i < codes.size() / 4; ++i) {
    links.push_back({static_cast<ChainLink::Family>(codes[4 * i]), codes[4 * i + 1], codes[4 * i + 2],
                     codes[4 * i + 3], parameters[2 * i], parameters[2 * i + 1]});
  }
  return links;
}

}  // namespace

std::vector<ChainLink> chain_links_of(const NodeContext& node) {
  using enum ChainLink::Family;
  if (node.node().op_type == "ElementwiseChain") return stored_chain_links(node);
  if (!node.node().domain.empty() || !node.has_input(0) || node.type(0) != DataType::Float32) return {};
  if (const auto kernel = binary_kernel_of(node.node()))
    return {{Binary, static_cast<int64_t>(*kernel), 0, 1}};
  if (const auto activation = activation_of(node)) {
    return {{Activation, static_cast<int64_t>(activation->kind), 0, 0, activation->alpha, activation->beta}};
  }
  const std::optional<UnaryFunction> function = unary_function_of(node);
  const auto* kernel = function ? std::get_if<kernels::Unary>(&function->kernel) : nullptr;
  if (!kernel) return {};
  return {{Unary, static_cast<int64_t>(*kernel), 0, 0, function->alpha.value, function->beta.value}};
}

void set_chain_links(Node& node, const std::vector<ChainLink>& links) {
  std::vector<int64_t> codes;
  std::vector<float> parameters;
  for (const ChainLink& link : links) {
    codes.insert(codes.end(), {static_cast<int64_t>(link.family), link.function, link.first, link.second});
    parameters.insert(parameters.end(), {link.alpha, link.beta});
  }
  set_attribute(node, ints_attribute("links", std::move(codes)));
  set_attribute(node, floats_attribute("parameters", std::move(parameters)));
}

}  // namespace tercel
