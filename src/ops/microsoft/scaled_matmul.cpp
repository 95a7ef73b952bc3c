// ONNX Runtime's products of 8-bit matrices, whose exact sums are then scaled.

#include "ops/registry.h"

namespace tercel {
namespace {

/// Defines Y from A and B, their scales and zero points, and the input `bias` if there is one.
std::string product_to_float_text(const NodeContext& node, size_t bias) {
  return fmt::format(R"(Sums = MatMulInteger(A, B, AZero, BZero)
      Scale = Mul(AScale, BScale)
      Real = Cast <to = 1> (Sums)
      Product = Mul(Real, Scale)
      Y = {})",
                     node.has_input(bias) ? "Add(Product, Bias)" : "Identity(Product)");
}

std::string decompose_matmul_integer_to_float(const NodeContext& node) {
  if (node.type(2) == DataType::Float16) unsupported("float16 scales are not supported; use float32");
  return fmt::format("to_float (A, B, AScale, BScale, AZero, BZero, Bias) => (Y) {{ {} }}",
                     product_to_float_text(node, 6));
}

std::string decompose_dynamic_quantize_matmul(const NodeContext& node) {
  return fmt::format(R"(dynamic_quantize_matmul (X, B, BScale, BZero, Bias) => (Y) {{
      A, AScale, AZero = DynamicQuantizeLinear(X)
      {}
    }})",
                     product_to_float_text(node, 4));
}

std::string decompose_quantized_gemm(const NodeContext& node) {
  node.get_float("alpha", 0.0F);
  require(node.has_input(7) == node.has_input(8), "'y_scale' and 'y_zero_point' must be given together");
  const auto operand = [&](std::string_view flag) {
    return node.get_flag(flag) ? "Transpose <perm = [1, 0]>" : "Identity";
  };
  return fmt::format(R"(quantized_gemm <alpha: float = 1.0>
        (A, AScale, AZero, B, BScale, BZero, C, YScale, YZero) => (Y) {{
      Left = {} (A)
      Right = {} (B)
      Sums = MatMulInteger(Left, Right, AZero, BZero)
      Total = {}
      Alpha = Constant <value_float: float = @alpha> ()
      LeftScale = Mul(Alpha, AScale)
      Scale = Mul(LeftScale, BScale)
      Real = Cast <to = 1> (Total)
      Result = Mul(Real, Scale)
      Y = {}
    }})",
                     operand("transA"), operand("transB"),
                     node.has_input(6) ? "Add(Sums, C)" : "Identity(Sums)",
                     node.has_input(7) ? "QuantizeLinear(Result, YScale, YZero)" : "Identity(Result)");
}

}  // namespace

void register_scaled_matmul(OpRegistry& registry) {
  registry.add_decomposition("MatMulIntegerToFloat", {.inputs = {4, 7}, .domain = kMicrosoftDomain},
                             decompose_matmul_integer_to_float);
  registry.add_decomposition("DynamicQuantizeMatMul", {.inputs = {3, 5}, .domain = kMicrosoftDomain},
                             decompose_dynamic_quantize_matmul);
  registry.add_decomposition("QGemm", {.inputs = {6, 9}, .domain = kMicrosoftDomain},
                             decompose_quantized_gemm);
}

}  // namespace tercel
