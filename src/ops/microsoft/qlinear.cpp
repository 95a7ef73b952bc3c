// The QLinear operators of ONNX Runtime's quantiser: each dequantises, computes in float32, and quantises.

#include "base/text.h"
#include "ops/common/window.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// Defines Y from Result, with the type of the input `like`.
std::string requantizing_text(const NodeContext& node, size_t like) {
  node.require_type(like, {DataType::UInt8, DataType::Int8});
  return fmt::format("Y = QuantizeLinear <output_dtype = {}> (Result, YScale, YZero)",
                     static_cast<int>(node.type(like)));
}

/// `body` defines Result from Real, and may refer to `attributes`.
std::string decompose_qlinear_unary(const NodeContext& node, std::string_view attributes,
                                    std::string_view body) {
  return fmt::format(R"(qlinear_unary {} (X, XScale, XZero, YScale, YZero) => (Y) {{
      Real = DequantizeLinear(X, XScale, XZero)
      {}
      {}
    }})",
                     attributes, body, requantizing_text(node, 0));
}

std::string decompose_qlinear_sigmoid(const NodeContext& node) {
  return decompose_qlinear_unary(node, "", "Result = Sigmoid(Real)");
}

std::string decompose_qlinear_leaky_relu(const NodeContext& node) {
  node.get_float("alpha", 0.0F);
  return decompose_qlinear_unary(node, "<alpha>", "Result = LeakyRelu <alpha: float = @alpha> (Real)");
}

std::string decompose_qlinear_softmax(const NodeContext& node) {
  node.get_int("axis", 0);
  constexpr std::string_view kOverAllLaterAxes = R"(Rows = Flatten <axis: int = @axis> (Real)
      Shares = Softmax(Rows)
      Sizes = Shape(Real)
      Result = Reshape <allowzero = 1> (Shares, Sizes))";
  return decompose_qlinear_unary(
      node, "<axis: int = -1>",
      node.get_int("opset") < 13 ? kOverAllLaterAxes : "Result = Softmax <axis: int = @axis> (Real)");
}

void refuse_channels_last_pool(const NodeContext& node) {
  if (node.get_flag("channels_last")) {
    unsupported("'channels_last' is not supported; use the model as it was before optimisation");
  }
}

std::string decompose_qlinear_global_pool(const NodeContext& node) {
  refuse_channels_last_pool(node);
  return decompose_qlinear_unary(node, "", "Result = GlobalAveragePool(Real)");
}

/// ONNX Runtime counts all of a window that `ceil_mode` lets overhang, where AveragePool counts what lies
/// within the padding. So the overhang becomes padding, but not so much that a window fits in it.
std::vector<int64_t> pads_with_overhang(const Window& window) {
  const std::vector<int64_t>& kernel = window.kernel_shape();
  window.check(to_dims(kernel));
  std::vector<int64_t> pads(2 * kernel.size());
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    pads[axis] = window.pad_begin(axis);
    pads[kernel.size() + axis] = std::min(window.pad_end(axis) + window.stride(axis), kernel[axis]) - 1;
  }
  return pads;
}

std::string decompose_qlinear_pool(const NodeContext& node) {
  refuse_channels_last_pool(node);
  require(!node.has("dilations"), "QLinearAveragePool has no attribute 'dilations'");
  node.ignore({"count_include_pad"});  // AveragePool checks it.
  const Window window(node);
  const std::string padding = node.get_flag("ceil_mode") && !window.pads_to_same()
                                  ? "pads: ints = " + list_text(pads_with_overhang(window))
                                  : "auto_pad: string = @auto_pad, pads: ints = @pads";
  return decompose_qlinear_unary(
      node, "<auto_pad, count_include_pad, kernel_shape, pads, strides>",
      fmt::format(R"(Result = AveragePool <count_include_pad: int = @count_include_pad,
          kernel_shape: ints = @kernel_shape, strides: ints = @strides, {}> (Real))",
                  padding));
}

/// Add, Mul and Where, whose condition comes before the two quantised inputs.
std::string decompose_qlinear_binary(const NodeContext& node) {
  const std::string op_type = node.node().op_type.substr(std::string_view("QLinear").size());
  const bool chooses = op_type == "Where";
  return fmt::format(R"(qlinear_binary ({0} A, AScale, AZero, B, BScale, BZero, YScale, YZero) => (Y) {{
      Left = DequantizeLinear(A, AScale, AZero)
      Right = DequantizeLinear(B, BScale, BZero)
      Result = {1}({0} Left, Right)
      {2}
    }})",
                     chooses ? "Condition," : "", op_type, requantizing_text(node, chooses ? 1 : 0));
}

std::string decompose_qlinear_concat(const NodeContext& node) {
  require(node.input_count() % 3 == 2,
          "expected a scale, a zero point and then three inputs for each tensor, but there are {} inputs",
          node.input_count());
  std::string inputs;
  std::string dequantizing;
  std::string parts;
  for (size_t i = 0; i < node.input_count() / 3; ++i) {
    inputs += fmt::format(", X{0}, Scale{0}, Zero{0}", i);
    dequantizing += fmt::format("Real{0} = DequantizeLinear(X{0}, Scale{0}, Zero{0})\n", i);
    parts += fmt::format("{}Real{}", i == 0 ? "" : ", ", i);
  }
  return fmt::format(R"(qlinear_concat (YScale, YZero{}) => (Y) {{
      {}
      Result = Concat <axis = {}> ({})
      {}
    }})",
                     inputs, dequantizing, node.get_int("axis"), parts, requantizing_text(node, 2));
}

}  // namespace

void register_qlinear(OpRegistry& registry) {
  const auto add = [&](std::string_view name, Arity inputs, Decomposition decompose) {
    registry.add_decomposition(name, {.inputs = inputs, .domain = kMicrosoftDomain}, decompose);
  };
  // A zero point may be left out even ahead of a required scale, so the parts check for missing inputs.
  add("QLinearAdd", {2, 8}, decompose_qlinear_binary);
  add("QLinearMul", {2, 8}, decompose_qlinear_binary);
  add("QLinearWhere", {9}, decompose_qlinear_binary);
  add("QLinearSigmoid", {2, 5}, decompose_qlinear_sigmoid);
  add("QLinearLeakyRelu", {2, 5}, decompose_qlinear_leaky_relu);
  add("QLinearSoftmax", {2, 5}, decompose_qlinear_softmax);
  add("QLinearAveragePool", {2, 5}, decompose_qlinear_pool);
  add("QLinearGlobalAveragePool", {5}, decompose_qlinear_global_pool);
  add("QLinearConcat", {5, Arity::kMany}, decompose_qlinear_concat);
}

}  // namespace tercel
