// Products, sums and pools of bytes become steps.

#include <algorithm>
#include <cmath>

#include "optimize/integer/bytes.h"
#include "optimize/lower/channels_last.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/byte_steps.h"
#include "steps/packed_matmul.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// One side of a product. The scale and the zero point may be left out.
struct ByteOperand {
  std::string data;
  std::string scale;
  std::string zero_point;
};

class IntegerProduct {
 public:
  /// `node` is a ConvInteger or MatMulInteger, or a float product that `Analysis::integer_sums` notes.
  IntegerProduct(const Node& node, kernels::IntegerResult result, Rewriter& rewriter)
      : node_(node),
        rewriter_(rewriter),
        left_(operand(0)),
        right_(operand(1)),
        integers_{.result = result} {}

  void set_output(const kernels::ByteScale& scale) { integers_.output = byte_output(scale); }

  /// Adds the step, with this output. Returns false if no kernel suits it.
  bool add_step(const std::string& output) {
    const Tensor* weights = rewriter_.constant(right_.data);
    const bool is_matrix = !node_.op_type.starts_with("Conv");
    if (!weights || weights->size() == 0 || !is_byte_type(weights->type()) ||
        (is_matrix ? weights->rank() != 2 : !has_fast_convolution(node_, weights->rank()))) {
      return false;
    }
    const int64_t channels = weights->shape()[is_matrix || is_op(node_, "ConvTranspose") ? 1 : 0];
    if (!read_input() || !read_channels(channels) || !stays_in_range(weights->size() / channels))
      return false;

    Node step = node_;
    step.inputs = {add_unsigned(left_.data, rewriter_), right_.data};
    if (is_dynamic_) step.inputs.insert(step.inputs.end(), {"", "", "", left_.scale, left_.zero_point});
    step.outputs = {output};
    const EpilogueSpec epilogue{.weights = weights_, .integers = integers_};
    if (is_matrix) {
      rewriter_.add_absorbing(as_step(std::move(step), MatMulSpec{.epilogue = epilogue}));
    } else {
      add_convolution_step(step, epilogue, weights->rank(), rewriter_);
    }
    return true;
  }

 private:
  ByteOperand operand(size_t i) const {
    if (is_integer_product(node_)) return {node_.inputs[i], "", input_name(node_, i + 2)};
    const Node& source = *rewriter_.producer(node_.inputs[i]);
    return {source.inputs[0], source.inputs[1], input_name(source, 2)};
  }

  bool read_input() {
    const DataType type = rewriter_.info(left_.data).type;
    const auto is_single = [&](const std::string& name) {
      return name.empty() || (rewriter_.rank(name) >= 0 && product(*rewriter_.info(name).shape).is(1));
    };
    if (!is_byte_type(type) || !is_single(left_.scale) || !is_single(left_.zero_point)) return false;
    const auto scale = by_channel<float>(left_.scale, 1, 1);
    const auto zero_point = by_channel<int32_t>(left_.zero_point, 1, 0);
    is_dynamic_ = !scale || !zero_point;
    if (is_dynamic_) return type == DataType::UInt8 && integers_.result != kernels::IntegerResult::Bytes;
    integers_.input = {scale->front(), zero_point->front() + (type == DataType::Int8 ? 128 : 0)};
    return true;
  }

  bool read_channels(int64_t channels) {
    const Node* bias = is_integer_product(node_) ? nullptr : rewriter_.producer(input_name(node_, 2));
    auto scales = by_channel<float>(right_.scale, channels, 1);
    auto zero_points = by_channel<int32_t>(right_.zero_point, channels, 0);
    auto biases = by_channel<int32_t>(bias ? bias->inputs[0] : "", channels, 0);
    if (!scales || !zero_points || !biases) return false;
    weights_ = {std::move(*scales), std::move(*zero_points)};
    integers_.bias = std::move(*biases);
    return true;
  }

  /// Nothing unless `name` is left out, or is a constant with one value or a vector of `count`.
  template <class T>
  std::optional<std::vector<T>> by_channel(const std::string& name, int64_t count, T left_out) const {
    if (name.empty()) return std::vector<T>(count, left_out);
    const Tensor* values = rewriter_.constant(name);
    if (values && values->size() == 1) return std::vector<T>(count, to_vector<T>(*values)[0]);
    return values && values->shape() == Shape{count} ? std::optional(to_vector<T>(*values)) : std::nullopt;
  }

  /// Whether each scaled sum fits 32 bits, which spares the kernel a clamp.
  bool stays_in_range(int64_t depth) const {
    if (integers_.result != kernels::IntegerResult::Bytes) return true;
    for (size_t i = 0; i < weights_.scales.size(); ++i) {
      const double largest = std::min(
          0x1p31, 255 * 255 * static_cast<double>(depth) + std::abs(static_cast<double>(integers_.bias[i])));
      if (!(largest * std::abs(integers_.scale_of_sums(weights_.scales[i])) < 0x1.ffp30)) return false;
    }
    return true;
  }

  const Node& node_;
  Rewriter& rewriter_;
  ByteOperand left_;
  ByteOperand right_;
  IntegerSpec integers_;
  WeightScales weights_;
  bool is_dynamic_ = false;
};

bool lower_byte_binary(const Node& node, const kernels::ByteScale& output, Rewriter& rewriter) {
  using enum kernels::Binary;
  const auto [real, clamp] = unclamped(node.inputs[0], rewriter);
  const Node* binary = rewriter.sole_producer(real);
  if (!binary || !is_binary(*binary, binary->op_type)) return false;
  const std::optional<kernels::Binary> operation = traits_of(*binary).binary_kernel;
  if (operation != Add && operation != Sub && operation != Mul) return false;
  const Node* left = rewriter.producer(binary->inputs[0]);
  const Node* right = rewriter.producer(binary->inputs[1]);
  auto a = byte_scale(left, "DequantizeLinear", rewriter);
  auto b = byte_scale(right, "DequantizeLinear", rewriter);
  if (!a || !b) return false;
  // A gate comes second, as bands pass through a step's first input.
  if (operation != Sub && !same_shape(left->inputs[0], real, rewriter)) {
    std::swap(left, right);
    std::swap(a, b);
  }
  Node step =
      make_step(ByteBinarySpec{{*operation, *a, *b, byte_output(output, clamp)}},
                {add_unsigned(left->inputs[0], rewriter), add_unsigned(right->inputs[0], rewriter)}, "");
  step.origins = binary->origins;
  step.location = binary->location;
  rewriter.add_fused(std::move(step));
  return true;
}

bool lower_byte_average(const Node& node, const kernels::ByteScale& output, Rewriter& rewriter) {
  const Node* pool = rewriter.sole_producer(node.inputs[0]);
  std::optional<PoolSpec> spec = pool ? PoolSpec::of(NodeContext(*pool, {})) : std::nullopt;
  if (!spec || spec->pooling != Pooling::Average) return false;
  const Node* source = rewriter.producer(pool->inputs[0]);
  const std::optional<kernels::ByteScale> input = byte_scale(source, "DequantizeLinear", rewriter);
  const int64_t rank = rewriter.rank(pool->inputs[0]);
  if (!input || input->scale != 1 || rewriter.info(source->inputs[0]).type != DataType::UInt8 ||
      !has_fast_pool(*pool, rank))
    return false;
  spec->byte_average = {input->zero_point, byte_output(output)};
  Node step = as_step(*pool, std::move(*spec));
  step.inputs = {source->inputs[0]};
  step.outputs = node.outputs;
  add_channels_last_step(std::move(step), rank, rewriter);
  return true;
}

bool lower_byte_maximum(const Node& node, Rewriter& rewriter) {
  const int64_t rank = rewriter.rank(node.inputs[0]);
  if (node.outputs.size() != 1 || rewriter.info(node.inputs[0]).type != DataType::UInt8 ||
      !has_fast_pool(node, rank))
    return false;
  add_channels_last_step(as_step(node, PoolSpec{Pooling::Max, pool_window(NodeContext(node, {}))}), rank,
                         rewriter);
  return true;
}

}  // namespace

bool lower_integers(const Node& node, Rewriter& rewriter) {
  using enum kernels::IntegerResult;
  if (node.step || node.outputs.empty()) return false;
  if (is_op(node, "MaxPool")) return lower_byte_maximum(node, rewriter);
  if (is_op(node, "ConvInteger") || is_op(node, "MatMulInteger"))
    return IntegerProduct(node, Sums, rewriter).add_step(node.outputs[0]);
  if (weights_channel_axis(node) && rewriter.integer_sums(node.outputs[0]) == SumScaling::ToReal)
    return IntegerProduct(node, Floats, rewriter).add_step(node.outputs[0]);
  const std::optional<kernels::ByteScale> output = byte_scale(&node, "QuantizeLinear", rewriter);
  if (!output || rewriter.info(node.outputs[0]).type != DataType::UInt8) return false;
  const Node* source = rewriter.sole_producer(node.inputs[0]);
  if (!source || rewriter.integer_sums(node.inputs[0]) != SumScaling::ToOutputSteps)
    return lower_byte_binary(node, *output, rewriter) || lower_byte_average(node, *output, rewriter);
  IntegerProduct product(*source, Bytes, rewriter);
  product.set_output(*output);
  return product.add_step(node.outputs[0]);
}

}  // namespace tercel
