// Products of integers as DequantizeLinear, a float operator, and perhaps QuantizeLinear.
// lower/integer_sums.cpp is the way back.

#include <algorithm>

#include "optimize/match.h"
#include "optimize/narrow.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Stored numbers with their scale and zero point. The zero point may be left out.
struct StoredOperand {
  std::string data;
  std::string scale;
  std::string zero_point;
  /// The axis of `data` along which the two may vary, if there is one.
  std::optional<int64_t> axis;
};

struct StoredProduct {
  const Node& node;
  StoredOperand left;
  StoredOperand right;
  /// Integers that are added to the sums, one for each column or filter. They may be left out.
  std::string bias;
};

bool is_convolution(const Node& product) {
  return is_op(product, "ConvInteger") || is_op(product, "QLinearConv");
}

/// How many values `name` has, or -1 if only a run will tell.
int64_t value_count(const std::string& name, const Rewriter& rewriter) {
  if (name.empty()) return 1;
  const std::optional<Shape> shape = static_shape(rewriter.info(name));
  return shape ? element_count(*shape) : -1;
}

/// True if `name` has one value, or one for each position along an axis of `data` and varies along no other.
/// Its own `own_axis` counts from the end.
bool is_single_or_along(const std::string& name, int64_t own_axis, const StoredOperand& operand,
                        const Rewriter& rewriter) {
  const int64_t count = value_count(name, rewriter);
  if (count == 1) return true;
  if (count < 1 || !operand.axis || rewriter.rank(name) < -own_axis) return false;
  return (*rewriter.info(operand.data).shape)[*operand.axis].is(count) &&
         rewriter.info(name).shape->end()[own_axis].is(count);
}

/// For a scale or zero point that is an input of the product itself, where many values are a vector.
bool is_single_or_vector(const std::string& name, const StoredOperand& operand, const Rewriter& rewriter) {
  return value_count(name, rewriter) == 1 ||
         (rewriter.rank(name) == 1 && is_single_or_along(name, -1, operand, rewriter));
}

/// The operands, as yet without scales. A matrix may have parameters for each row on the left, and for each
/// column on the right.
StoredProduct operands_of(const Node& product, size_t right, size_t right_zero_point,
                          const Rewriter& rewriter) {
  StoredProduct result{product,
                       {.data = product.inputs[0], .zero_point = input_name(product, 2)},
                       {.data = product.inputs[right], .zero_point = input_name(product, right_zero_point)}};
  const bool convolves = is_convolution(product);
  if (const int64_t rank = rewriter.rank(result.left.data); rank >= 2 && !convolves)
    result.left.axis = rank - 2;
  if (const int64_t rank = rewriter.rank(result.right.data); rank >= 2)
    result.right.axis = convolves ? 0 : rank - 1;
  return result;
}

/// `name` as a scalar if `count` is 1, and otherwise as a vector of that many values.
std::string add_parameter(const std::string& name, int64_t count, Rewriter& rewriter) {
  if (name.empty()) return name;
  const Shape shape = count == 1 ? Shape() : Shape{count};
  if (static_shape(rewriter.info(name)) == shape) return name;
  const auto add_shape = [&](const Shape& sizes) { return rewriter.add_constant(vector_tensor(sizes)); };
  if (value_count(name, rewriter) == count) return rewriter.add_value("Reshape", {name, add_shape(shape)});
  return rewriter.add_value("Expand",
                            {rewriter.add_value("Reshape", {name, add_shape({})}), add_shape(shape)});
}

/// Adds the DequantizeLinear nodes and the float operator, and returns the name of its result.
std::string add_float_product(const StoredProduct& product, SumScaling scaling, Rewriter& rewriter) {
  const auto count_of = [&](const StoredOperand& operand) {
    return std::max(value_count(operand.scale, rewriter), value_count(operand.zero_point, rewriter));
  };
  std::vector<std::string> scales;
  std::vector<std::string> inputs;
  for (const StoredOperand* operand : {&product.left, &product.right}) {
    const int64_t count = count_of(*operand);
    scales.push_back(add_parameter(operand->scale, count, rewriter));
    const std::string zero_point = add_parameter(operand->zero_point, count, rewriter);
    std::vector<Attribute> attributes;
    if (count > 1) attributes.push_back(int_attribute("axis", operand->axis.value_or(0)));
    inputs.push_back(
        rewriter.add_value("DequantizeLinear", {operand->data, scales.back(), zero_point}, attributes));
  }
  if (!product.bias.empty()) {
    inputs.push_back(rewriter.add_value("DequantizeLinear", {product.bias, rewriter.add_value("Mul", scales)},
                                        {int_attribute("axis", 0)}));
  }
  const char* op_type = is_convolution(product.node) ? "Conv" : product.bias.empty() ? "MatMul" : "Gemm";
  const std::string result = rewriter.fresh(product.node.outputs[0]);
  Node node = make_node(op_type, std::move(inputs), result, product.node.attributes);
  node.name = product.node.name;
  node.origins = product.node.origins;
  node.location = product.node.location;
  rewriter.add_absorbing(std::move(node));
  rewriter.note_integer_sums(result, scaling);
  return result;
}

bool may_overflow(const StoredProduct& product, const Rewriter& rewriter) {
  const std::optional<Dims>& weights = rewriter.info(product.right.data).shape;
  if (!weights || weights->empty()) return false;
  const Dim depth = is_convolution(product.node) ? tercel::product(std::span(*weights).subspan(1))
                                                 : weights->end()[weights->size() > 1 ? -2 : -1];
  return depth.known() && depth.value() > kDeepestByteSum;
}

bool write_qlinear_as_qdq(const Node& node, Rewriter& rewriter) {
  StoredProduct product = operands_of(node, 3, 5, rewriter);
  product.left.scale = node.inputs[1];
  product.right.scale = node.inputs[4];
  product.bias = input_name(node, 8);
  for (const StoredOperand* operand : {&product.left, &product.right}) {
    if (!is_integer(rewriter.info(operand->data).type) ||
        rewriter.info(operand->scale).type != DataType::Float32 ||
        !is_single_or_vector(operand->scale, *operand, rewriter) ||
        !is_single_or_vector(operand->zero_point, *operand, rewriter)) {
      return false;
    }
  }
  const std::string& scale = node.inputs[6];
  const std::string& zero_point = node.inputs[7];
  if (value_count(scale, rewriter) != 1 || value_count(zero_point, rewriter) != 1) return false;
  if (is_convolution(node) && !product.right.axis) return false;
  if (may_overflow(product, rewriter)) return rewriter.decline("its sums may not fit 32 bits");
  const std::string real = add_float_product(product, SumScaling::ToOutputSteps, rewriter);
  rewriter.add(make_node("QuantizeLinear",
                         {real, add_parameter(scale, 1, rewriter), add_parameter(zero_point, 1, rewriter)},
                         node.outputs[0]));
  return true;
}

/// The ConvInteger or MatMulInteger whose sums `name` is, perhaps with a bias that Gemm can take.
std::optional<StoredProduct> integer_sums_in(const std::string& name, const Rewriter& rewriter) {
  for (const std::string_view op_type : {"ConvInteger", "MatMulInteger"}) {
    if (const Node* product = rewriter.sole_producer(name, op_type))
      return operands_of(*product, 1, 3, rewriter);
  }
  const Node* sum = rewriter.sole_producer(name, "Add");
  if (!sum || !is_binary(*sum, "Add")) return std::nullopt;
  for (const auto& [sums, bias] : either_order(*sum)) {
    const Node* node = rewriter.sole_producer(sums, "MatMulInteger");
    if (!node || rewriter.rank(node->inputs[0]) != 2 || rewriter.rank(node->inputs[1]) != 2) continue;
    StoredProduct product = operands_of(*node, 1, 3, rewriter);
    product.bias = bias;
    if (rewriter.rank(bias) == 1 &&
        rewriter.info(bias).shape->back() == rewriter.info(product.right.data).shape->back())
      return product;
  }
  return std::nullopt;
}

/// Gives each operand its part of `scale`: a factor each if it is a product, and otherwise all to the right.
void share_scale(const std::string& scale, StoredProduct& product, Rewriter& rewriter) {
  if (const Node* both = rewriter.producer(scale, "Mul"); both && is_binary(*both, "Mul")) {
    for (const auto& [left, right] : either_order(*both)) {
      const bool is_swapped = rewriter.constant(left) && !rewriter.constant(right);
      if (value_count(left, rewriter) != 1 || (is_swapped && value_count(right, rewriter) == 1)) continue;
      product.left.scale = left;
      product.right.scale = right;
      return;
    }
  }
  product.left.scale = rewriter.add_constant(scalar_tensor(1.0F));
  product.right.scale = scale;
}

/// Cast(sums) * scale
bool write_scaled_sums_as_qdq(const Node& node, Rewriter& rewriter) {
  for (const auto& [real, scale] : either_order(node)) {
    const Node* cast = rewriter.sole_producer(real, "Cast");
    std::optional<StoredProduct> product = cast ? integer_sums_in(cast->inputs[0], rewriter) : std::nullopt;
    if (!product) continue;
    const bool convolves = is_convolution(product->node);
    if (convolves && !product->right.axis) continue;
    const int64_t channel_axis = convolves ? 1 - rewriter.rank(product->right.data) : -1;
    if (rewriter.rank(scale) > std::max<int64_t>(rewriter.rank(real), 0) ||
        !is_single_or_along(scale, channel_axis, product->right, rewriter) ||
        !is_single_or_vector(product->right.zero_point, product->right, rewriter) ||
        value_count(product->left.zero_point, rewriter) != 1) {
      continue;
    }
    share_scale(scale, *product, rewriter);
    return rewriter.forward(add_float_product(*product, SumScaling::ToReal, rewriter));
  }
  return false;
}

}  // namespace

bool write_as_qdq(const Node& node, Rewriter& rewriter) {
  if (is_op(node, "QLinearConv") || is_op(node, "QLinearMatMul")) return write_qlinear_as_qdq(node, rewriter);
  return is_binary(node, "Mul") && gives_floats(node, rewriter) && write_scaled_sums_as_qdq(node, rewriter);
}

}  // namespace tercel
