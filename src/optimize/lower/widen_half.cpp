// Only float32 has fast convolutions and products, and beside them two Casts cost little.

#include "optimize/rules.h"

namespace tercel {

bool widen_half(const Node& node, Rewriter& rewriter) {
  const bool sums_products =
      is_op(node, "Conv") || is_op(node, "ConvTranspose") || is_op(node, "Gemm") || is_op(node, "MatMul");
  if (!sums_products || rewriter.info(node.outputs[0]).type != DataType::Float16) return false;
  Node wide = node;
  for (std::string& input : wide.inputs) {
    if (!input.empty()) input = rewriter.add_cast(input, DataType::Float32);
  }
  const std::string result = wide.outputs[0] = rewriter.fresh(node.outputs[0]);
  rewriter.add(std::move(wide));
  rewriter.add(make_node("Cast", {result}, node.outputs[0],
                         {int_attribute("to", static_cast<int64_t>(DataType::Float16))}));
  return true;
}

}  // namespace tercel
