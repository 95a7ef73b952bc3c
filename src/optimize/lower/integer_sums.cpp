// A product that the model defines on integers is not exact as a product of dequantised floats. Where no step
// has taken it in, it goes back to integer sums, which are scaled in the order that its operator defined.

#include "optimize/narrow.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// The DequantizeLinear nodes before a product that `write_as_qdq` made. The bias may be null.
struct DequantizedOperands {
  const Node& left;
  const Node& right;
  const Node* bias;
};

DequantizedOperands dequantized_operands(const Node& product, const Rewriter& rewriter) {
  const auto source = [&](size_t i) { return rewriter.producer(input_name(product, i), "DequantizeLinear"); };
  if (!source(0) || !source(1) || (product.inputs.size() > 2 && !source(2)))
    fail(ErrorCode::Internal, "a rewrite has parted a product of integers from its DequantizeLinear nodes");
  return {*source(0), *source(1), source(2)};
}

/// ONNX has no transposed convolution of integers, but float64 holds its sums exactly.
std::string add_transposed_sums(const Node& product, const DequantizedOperands& operands,
                                Rewriter& rewriter) {
  const auto centred = [&](const Node& dequantize) {
    std::vector<std::string> inputs = dequantize.inputs;
    inputs[1] = rewriter.add_value(
        "Expand", {rewriter.add_constant(scalar_tensor(1.0F)), rewriter.add_value("Shape", {inputs[1]})});
    return rewriter.add_cast(rewriter.add_value("DequantizeLinear", inputs, dequantize.attributes),
                             DataType::Float64);
  };
  const std::string sums = rewriter.fresh(product.outputs[0]);
  rewriter.add_absorbing(make_node("ConvTranspose", {centred(operands.left), centred(operands.right)}, sums,
                                   product.attributes));
  return rewriter.add_cast(sums, DataType::Int32);
}

std::string add_sums(const Node& product, const DequantizedOperands& operands, Rewriter& rewriter) {
  if (is_op(product, "ConvTranspose")) return add_transposed_sums(product, operands, rewriter);
  const auto& [left, right, bias] = operands;
  std::string sums = rewriter.fresh(product.outputs[0]);
  rewriter.add_absorbing(
      make_node(is_op(product, "Conv") ? "ConvInteger" : "MatMulInteger",
                {left.inputs[0], right.inputs[0], input_name(left, 2), input_name(right, 2)}, sums,
                product.attributes));
  return sums;
}

/// Returns the sums, as floats, times `factor`, which is one number or one for each filter or column.
std::string add_scaled_sums(const Node& product, const DequantizedOperands& operands,
                            const std::string& factor, Rewriter& rewriter) {
  const auto& [left, right, bias] = operands;
  const bool convolves = is_op(product, "Conv") || is_op(product, "ConvTranspose");
  const auto along_channels = [&](const std::string& name) {
    if (!convolves) return name;
    Shape shape(rewriter.rank(product.inputs[1]) - 1, 1);
    shape.front() = -1;
    return rewriter.add_value("Reshape", {name, rewriter.add_constant(vector_tensor(shape))});
  };
  std::string sums = add_sums(product, operands, rewriter);
  if (bias) sums = rewriter.add_value("Add", {sums, along_channels(bias->inputs[0])});
  const bool is_single = rewriter.rank(right.inputs[1]) == 0;
  return rewriter.add_value(
      "Mul", {rewriter.add_cast(sums, DataType::Float32), is_single ? factor : along_channels(factor)});
}

std::string add_scale_of_sums(const DequantizedOperands& operands, Rewriter& rewriter) {
  return rewriter.add_value("Mul", {operands.left.inputs[1], operands.right.inputs[1]});
}

void requantize_sums(const Node& quantize, const Node& product, Rewriter& rewriter) {
  const DequantizedOperands operands = dequantized_operands(product, rewriter);
  const std::string& scale = quantize.inputs[1];
  // Only QLinearMatMul can have a scale for each row.
  if (const std::optional<Quantization> left = quantization_of(&operands.left, rewriter);
      left && left->axis) {
    std::vector<std::string> inputs = operands.left.inputs;
    inputs.insert(inputs.end(), operands.right.inputs.begin(), operands.right.inputs.end());
    inputs.insert(inputs.end(), {scale, quantize.inputs[2]});
    return rewriter.add_absorbing(make_node("QLinearMatMul", std::move(inputs), quantize.outputs[0]));
  }
  const std::string multiplier = rewriter.add_value("Div", {add_scale_of_sums(operands, rewriter), scale});
  Node rounding = quantize;
  rounding.inputs[0] = add_scaled_sums(product, operands, multiplier, rewriter);
  rounding.inputs[1] = rewriter.add_constant(scalar_tensor(1.0F));
  rewriter.add(std::move(rounding));
}

}  // namespace

bool restore_integer_sums(const Node& node, Rewriter& rewriter) {
  if (is_op(node, "QuantizeLinear") && rewriter.integer_sums(node.inputs[0]) == SumScaling::ToOutputSteps) {
    const Node* product = rewriter.sole_producer(node.inputs[0]);
    if (product) requantize_sums(node, *product, rewriter);
    return product != nullptr;
  }
  if (!weights_channel_axis(node)) return false;
  if (rewriter.integer_sums(node.outputs[0]) != SumScaling::ToReal) return false;
  const DequantizedOperands operands = dequantized_operands(node, rewriter);
  return rewriter.forward(add_scaled_sums(node, operands, add_scale_of_sums(operands, rewriter), rewriter));
}

}  // namespace tercel
