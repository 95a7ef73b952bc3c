// 0.5 * x * (1 + erf(x / sqrt(2))) and its tanh approximation, with the three factors in any order.

#include <algorithm>
#include <numbers>

#include "optimize/match.h"
#include "optimize/rules.h"

namespace tercel {
namespace {

/// x^3 as a Pow or as two products.
bool is_cube_of(const std::string& name, const std::string& x, const Rewriter& rewriter) {
  if (const std::string* base = operand_with_scalar(name, "Pow", 3, rewriter)) return *base == x;
  const Node* product = rewriter.sole_producer(name, "Mul");
  if (!product || !is_binary(*product, "Mul")) return false;
  for (const auto& [factor, rest] : either_order(*product)) {
    const Node* square = rewriter.sole_producer(rest, "Mul");
    if (factor == x && square && square->inputs == std::vector{x, x}) return true;
  }
  return false;
}

bool is_erf_gate(const std::string& name, const std::string& x, const Rewriter& rewriter) {
  const Node* erf = rewriter.sole_producer(name, "Erf");
  if (!erf) return false;
  const std::string* divided = operand_with_scalar(erf->inputs[0], "Div", std::numbers::sqrt2, rewriter);
  const std::string* scaled =
      divided ? divided : operand_with_scalar(erf->inputs[0], "Mul", 1 / std::numbers::sqrt2, rewriter);
  return scaled && *scaled == x;
}

/// tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))
bool is_tanh_gate(const std::string& name, const std::string& x, const Rewriter& rewriter) {
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Node* tanh = rewriter.sole_producer(name, "Tanh");
  const std::string* inner = tanh ? operand_with_scalar(tanh->inputs[0], "Mul", kScale, rewriter) : nullptr;
  const Node* sum = inner ? rewriter.sole_producer(*inner, "Add") : nullptr;
  if (!sum || !is_binary(*sum, "Add")) return false;
  for (const auto& [linear, cubic] : either_order(*sum)) {
    const std::string* cube = operand_with_scalar(cubic, "Mul", 0.044715, rewriter);
    if (linear == x && cube && is_cube_of(*cube, x, rewriter)) return true;
  }
  return false;
}

bool replace_if_gelu(const Node& node, const std::string& x, const std::string& half,
                     const std::string& shifted, Rewriter& rewriter) {
  const std::string* gate = operand_with_scalar(shifted, "Add", 1, rewriter);
  if (!gate || scalar_beside(half, x, rewriter) != 0.5) return false;
  const bool exact = is_erf_gate(*gate, x, rewriter);
  if (!exact && !is_tanh_gate(*gate, x, rewriter)) return false;
  rewriter.add_absorbing(
      make_node("Gelu", {x}, node.outputs[0], {string_attribute("approximate", exact ? "none" : "tanh")}));
  return true;
}

}  // namespace

bool recognise_gelu(const Node& node, Rewriter& rewriter) {
  if (!is_binary(node, "Mul") || !gives_floats(node, rewriter)) return false;
  for (const auto& [outer, pair] : either_order(node)) {
    const Node* product = rewriter.sole_producer(pair, "Mul");
    if (!product || !is_binary(*product, "Mul")) continue;
    const std::array factors{&outer, &product->inputs.front(), &product->inputs.back()};
    std::array order{0, 1, 2};
    do {
      if (replace_if_gelu(node, *factors[order[0]], *factors[order[1]], *factors[order[2]], rewriter))
        return true;
    } while (std::next_permutation(order.begin(), order.end()));
  }
  return false;
}

}  // namespace tercel
