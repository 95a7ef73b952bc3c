// ONNX Runtime's QuantizeLinear and DequantizeLinear, which had 16-bit and 4-bit types before the standard.

#include "ops/registry.h"

namespace tercel {
namespace {

std::string decompose_to_standard_quantization(const NodeContext& node) {
  node.get_int("axis", 1);
  return fmt::format(
      "quantization <axis> (X, Scale, Zero) => (Y) {{ Y = {} <axis: int = @axis> (X, Scale, Zero) }}",
      node.node().op_type);
}

}  // namespace

void register_linear_quantization(OpRegistry& registry) {
  for (const std::string_view name : {"QuantizeLinear", "DequantizeLinear"}) {
    registry.add_decomposition(name, {.inputs = {2, 3}, .domain = kMicrosoftDomain},
                               decompose_to_standard_quantization);
  }
}

}  // namespace tercel
