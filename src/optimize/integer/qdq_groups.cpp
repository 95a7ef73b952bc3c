// A quantiser writes an integer operator as a float one between DequantizeLinear and QuantizeLinear. These
// rules find such groups and fix how they round, for the plain path and the fast one alike.

#include <algorithm>
#include <cmath>

#include "optimize/integer/bytes.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// True for weights, also where the file has them as floats and quantises them, as after training.
bool is_stored(const std::string& name, const Rewriter& rewriter, int depth = 4) {
  if (name.empty() || rewriter.constant(name)) return true;
  const Node* node = depth > 0 ? rewriter.producer(name) : nullptr;
  return node &&
         (is_op(*node, "QuantizeLinear") || is_op(*node, "Transpose") || is_op(*node, "Reshape") ||
          is_op(*node, "Clip")) &&
         std::ranges::all_of(node->inputs,
                             [&](const std::string& input) { return is_stored(input, rewriter, depth - 1); });
}

/// A product of bytes by stored bytes, whose sums fit 32 bits.
struct ByteProduct {
  Quantization left;
  Quantization right;
  int64_t channels;
  int64_t depth;
};

std::optional<ByteProduct> byte_product(const Node* node, const Rewriter& rewriter) {
  const std::optional<int64_t> channel_axis = node ? weights_channel_axis(*node) : std::nullopt;
  if (!channel_axis || rewriter.integer_sums(node->outputs[0])) return std::nullopt;
  const Node* weights = rewriter.producer(node->inputs[1]);
  auto left = byte_quantization(rewriter.producer(node->inputs[0]), "DequantizeLinear", rewriter);
  auto right = left && !left->axis ? byte_quantization(weights, "DequantizeLinear", rewriter) : std::nullopt;
  const std::optional<Shape> shape = static_shape(rewriter.info(node->inputs[1]));
  if (!right || !right->is_constant() || right->axis.value_or(*channel_axis) != *channel_axis || !shape ||
      element_count(*shape) == 0 || !is_stored(weights->inputs[0], rewriter)) {
    return std::nullopt;
  }
  const bool is_matrix = is_op(*node, "MatMul") || is_op(*node, "Gemm");
  if (is_matrix ? shape->size() != 2 : shape->size() != 3 && shape->size() != 4) return std::nullopt;
  if (is_op(*node, "Gemm") && (rewriter.rank(node->inputs[0]) != 2 || int_of(*node, "transA", 0) != 0 ||
                               float_of(*node, "alpha", 1) != 1 || float_of(*node, "beta", 1) != 1)) {
    return std::nullopt;
  }
  const int64_t channels = (*shape)[*channel_axis];
  const int64_t depth = element_count(*shape) / channels;
  const auto is_moderate = [](float scale) { return std::abs(scale) < 0x1p40F; };
  if (depth > kDeepestByteSum || !std::ranges::all_of(left->scales, is_moderate) ||
      !std::ranges::all_of(right->scales, is_moderate)) {
    return std::nullopt;
  }
  return ByteProduct{std::move(*left), std::move(*right), channels, depth};
}

/// True if there is no bias, or one of integers that can be added to the sums as they are.
bool has_integer_bias(const Node& node, const ByteProduct& product, const Rewriter& rewriter) {
  if (input_name(node, 2).empty()) return true;
  const Node* source = rewriter.producer(node.inputs[2], "DequantizeLinear");
  const std::optional<Quantization> bias = quantization_of(source, rewriter);
  const Tensor* values = bias ? rewriter.constant(source->inputs[0]) : nullptr;
  if (!values || bias->type != DataType::Int32 || !bias->is_constant() || bias->block != 0 ||
      !product.left.is_constant() || values->shape() != Shape{product.channels}) {
    return false;
  }
  const int64_t room = std::numeric_limits<int32_t>::max() - product.depth * kLargestByteProduct;
  const std::vector<int64_t> integers = to_vector<int64_t>(*values);
  for (size_t i = 0; i < integers.size(); ++i) {
    const auto of_channel = [i](const auto& each) { return each[each.size() == 1 ? 0 : i]; };
    const float scale = product.left.scales[0] * of_channel(product.right.scales);
    const bool has_that_scale = std::abs(of_channel(bias->scales) - scale) <= 0x1p-22F * std::abs(scale);
    if (!has_that_scale || of_channel(bias->zero_points) != 0 || std::abs(integers[i]) > room) return false;
  }
  return true;
}

/// True for a product whose node is as `restore_integer_sums` needs it.
bool is_integer_operator(const Node* node, const Rewriter& rewriter) {
  const std::optional<ByteProduct> product = byte_product(node, rewriter);
  return product && (!is_op(*node, "Gemm") || node->attributes.empty()) &&
         has_integer_bias(*node, *product, rewriter);
}

/// DequantizeLinear(Transpose(stored)), for the Transpose of `dequantize`'s result.
Node transposed_before(const Node& dequantize, const Quantization& quantization,
                       const std::vector<int64_t>& order, const std::string& output, Rewriter& rewriter) {
  Node moved = make_node("DequantizeLinear", dequantize.inputs, output);
  moved.inputs[0] = rewriter.add_value("Transpose", {dequantize.inputs[0]}, {ints_attribute("perm", order)});
  if (quantization.axis)
    set_attribute(moved, int_attribute("axis", std::ranges::find(order, *quantization.axis) - order.begin()));
  return moved;
}

bool transpose_stored_bytes(const Node& node, Rewriter& rewriter) {
  const Node* source = rewriter.producer(node.inputs[0]);
  const std::optional<Quantization> stored = byte_quantization(source, "DequantizeLinear", rewriter);
  if (!stored || rewriter.rank(node.inputs[0]) < 2 || !is_stored(source->inputs[0], rewriter)) return false;
  rewriter.add_absorbing(
      transposed_before(*source, *stored, permutation_of(node, rewriter), node.outputs[0], rewriter));
  return true;
}

/// A Gemm loses its attributes, and a bias that is not of integers becomes an Add.
bool reduce_to_integer_operator(const Node& node, Rewriter& rewriter) {
  const std::optional<ByteProduct> product = byte_product(&node, rewriter);
  if (!product) return false;
  Node reduced = node;
  const bool is_gemm = is_op(node, "Gemm");
  const bool keeps_bias = has_integer_bias(node, *product, rewriter);
  if (keeps_bias && (!is_gemm || node.attributes.empty())) return false;
  if (!keeps_bias) {
    const std::optional<Shape> shape = static_shape(rewriter.info(node.inputs[2]));
    if (!shape || shape->empty() || element_count(*shape) != product->channels ||
        shape->back() != product->channels)
      return false;
  }
  if (is_gemm) {
    reduced.attributes.clear();
    reduced.opset = kDecompositionOpset;
    if (int_of(node, "transB", 0) != 0) {
      reduced.inputs[1] = rewriter.fresh(node.inputs[1]);
      rewriter.add(transposed_before(*rewriter.producer(node.inputs[1]), product->right, {1, 0},
                                     reduced.inputs[1], rewriter));
    }
  }
  if (keeps_bias) {
    rewriter.add(std::move(reduced));
    return true;
  }
  Shape by_channel(rewriter.rank(node.inputs[1]) - 1, 1);
  by_channel.front() = product->channels;
  const std::string sums = reduced.outputs[0] = rewriter.fresh(node.outputs[0]);
  reduced.inputs.pop_back();
  rewriter.add(std::move(reduced));
  const std::string bias =
      rewriter.add_value("Reshape", {node.inputs[2], rewriter.add_constant(vector_tensor(by_channel))});
  return rewriter.forward(rewriter.add_value("Add", {sums, bias}));
}

/// Rounding is monotonic, so a clamp may as well follow it.
bool note_requantized_product(const Node& node, const kernels::ByteScale& scale, Rewriter& rewriter) {
  const auto [real, clamp] = unclamped(node.inputs[0], rewriter);
  if (!is_integer_operator(rewriter.sole_producer(real), rewriter)) return false;
  if (real == node.inputs[0]) {
    rewriter.note_integer_sums(real, SumScaling::ToOutputSteps);
    return false;
  }
  Node quantize = node;
  quantize.inputs[0] = real;
  const std::string bytes = quantize.outputs[0] = rewriter.fresh(node.outputs[0]);
  rewriter.add(std::move(quantize));
  const kernels::ByteOutput output = byte_output(scale, clamp);
  const DataType type = rewriter.info(node.outputs[0]).type;
  rewriter.add_absorbing(make_node(
      "Clip",
      {bytes, add_byte_constant(output.low, type, rewriter), add_byte_constant(output.high, type, rewriter)},
      node.outputs[0]));
  return true;
}

/// The input's scale moves to the output, so that the pool adds up whole numbers.
bool average_whole_numbers(const Node& node, const kernels::ByteScale& output, Rewriter& rewriter) {
  const Node* pool = rewriter.sole_producer(node.inputs[0]);
  if (!pool || (!is_op(*pool, "AveragePool") && !is_op(*pool, "GlobalAveragePool"))) return false;
  const Node* source = rewriter.producer(pool->inputs[0]);
  const std::optional<kernels::ByteScale> input = byte_scale(source, "DequantizeLinear", rewriter);
  if (!input || input->scale == 1 || !std::isnormal(output.scale / input->scale)) return false;
  const auto add_with_scale = [&](Node copy, const std::string& data, float scale,
                                  const std::string& result) {
    copy.inputs[0] = data;
    copy.inputs[1] = rewriter.add_constant(
        scalar_tensor(scale).reshape(static_shape(rewriter.info(copy.inputs[1])).value_or(Shape())));
    copy.outputs[0] = result;
    rewriter.add(std::move(copy));
  };
  Node mean = *pool;
  mean.inputs[0] = rewriter.fresh(pool->inputs[0]);
  const std::string result = mean.outputs[0] = rewriter.fresh(pool->outputs[0]);
  add_with_scale(*source, source->inputs[0], 1, mean.inputs[0]);
  rewriter.add(std::move(mean));
  add_with_scale(node, result, output.scale / input->scale, node.outputs[0]);
  return true;
}

}  // namespace

bool note_quantized_result(const Node& node, Rewriter& rewriter) {
  if (is_op(node, "Transpose")) return transpose_stored_bytes(node, rewriter);
  const std::optional<kernels::ByteScale> output = byte_scale(&node, "QuantizeLinear", rewriter);
  if (!output) return reduce_to_integer_operator(node, rewriter);
  return note_requantized_product(node, *output, rewriter) || average_whole_numbers(node, *output, rewriter);
}

bool note_real_result(const Node& node, Rewriter& rewriter) {
  if (is_integer_operator(&node, rewriter)) rewriter.note_integer_sums(node.outputs[0], SumScaling::ToReal);
  return false;
}

}  // namespace tercel
