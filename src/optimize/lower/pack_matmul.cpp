#include <algorithm>
#include <numeric>

#include "optimize/lower/block_weights.h"
#include "optimize/lower/stored_weights.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/packed_matmul.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// The step for `a` times the weights of `node`, if they can be packed.
std::optional<Node> packed_product(const Node& node, const std::string& a, const Rewriter& rewriter) {
  if (std::optional<Node> blocked = blocked_product(node, a, rewriter)) return blocked;
  std::optional<StoredWeights> weights = stored_weights(node, rewriter);
  if (!weights || rewriter.rank(weights->name) != 2) return std::nullopt;
  return make_step(MatMulSpec{int_of(node, "transB", 0) != 0, {.weights = std::move(weights->scales)}},
                   {a, weights->name}, node.outputs[0]);
}

bool takes_any_rank(const Node& gemm) { return gemm.opset >= 29; }

/// False if adding the bias might widen the product, which Add allows and Gemm refuses.
bool bias_surely_fits(const Node& gemm, const Rewriter& rewriter) {
  const std::optional<Dims>& bias = rewriter.info(gemm.inputs[2]).shape;
  const std::optional<Dims>& result = rewriter.info(gemm.outputs[0]).shape;
  const auto fits = [](const Dim& from, const Dim& to) {
    return from.is(1) || from == to || (to.known() && !to.is(1));
  };
  return bias && result && bias->size() <= result->size() &&
         std::equal(bias->rbegin(), bias->rend(), result->rbegin(), fits);
}

/// Writes out alpha * A * B + beta * C. Fusion then gathers what it can into one step.
void lower_gemm(const Node& node, Rewriter& rewriter) {
  const auto add = [&](Node step) {
    const std::string result = step.outputs[0] = rewriter.fresh(node.outputs[0]);
    rewriter.add(std::move(step));
    return result;
  };
  const auto oriented = [&](const std::string& name, std::string_view attribute) {
    // Where the rank is unknown, a Transpose that moves nothing refuses what is not a matrix, as Gemm would.
    const int64_t first = int_of(node, attribute, 0) == 0 ? 0 : 1;
    if (first == 0 && rewriter.rank(name) == 2) return name;
    return add(make_node("Transpose", {name}, "", {ints_attribute("perm", {first, 1 - first})}));
  };
  const auto scaled = [&](const std::string& name, float factor) {
    return factor == 1 ? name
                       : add(make_node("Mul", {name, rewriter.add_constant(scalar_tensor(factor))}, ""));
  };

  const auto oriented_stack = [&](const std::string& name) {
    const int64_t rank = rewriter.rank(name);
    if (rank < 2 || int_of(node, "transA", 0) == 0) return name;
    std::vector<int64_t> order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[rank - 2], order[rank - 1]);
    return add(make_node("Transpose", {name}, "", {ints_attribute("perm", order)}));
  };

  const std::string a =
      takes_any_rank(node) ? oriented_stack(node.inputs[0]) : oriented(node.inputs[0], "transA");
  const std::optional<Node> packed = packed_product(node, a, rewriter);
  std::string result =
      add(packed ? *packed : make_node("MatMul", {a, oriented(node.inputs[1], "transB")}, ""));
  result = scaled(result, float_of(node, "alpha", 1));
  if (const float beta = float_of(node, "beta", 1); beta != 0 && !input_name(node, 2).empty()) {
    const std::string sum = add(make_node("Add", {result, scaled(node.inputs[2], beta)}, ""));
    // A Reshape to the product's own shape costs nothing in a run, and refuses a sum that has grown.
    result = bias_surely_fits(node, rewriter)
                 ? sum
                 : add(make_node("Reshape", {sum, add(make_node("Shape", {result}, ""))}, "",
                                 {int_attribute("allowzero", 1)}));
  }
  rewriter.forward(result);
}

}  // namespace

bool pack_matmul(const Node& node, Rewriter& rewriter) {
  if (!gives_floats(node, rewriter)) return false;
  if (is_op(node, "Gemm")) {
    const bool transposes_unknown_axes =
        takes_any_rank(node) && int_of(node, "transA", 0) != 0 && rewriter.rank(node.inputs[0]) < 0;
    if (transposes_unknown_axes) return false;
    lower_gemm(node, rewriter);
    return true;
  }
  std::optional<Node> step =
      is_op(node, "MatMul") ? packed_product(node, node.inputs[0], rewriter) : std::nullopt;
  if (!step) return false;
  rewriter.add(std::move(*step));
  return true;
}

}  // namespace tercel
