#include "optimize/integer/bytes.h"

#include <algorithm>
#include <cmath>

#include "ops/math/activations.h"
#include "ops/quantize/quantized_type.h"
#include "optimize/match.h"
#include "steps/byte_steps.h"
#include "tensor/access.h"

namespace tercel {

std::optional<Quantization> byte_quantization(const Node* node, std::string_view op_type,
                                              const Rewriter& rewriter) {
  if (!node || !is_op(*node, op_type)) return std::nullopt;
  const std::string& real = op_type == "QuantizeLinear" ? node->inputs[0] : node->outputs[0];
  constexpr auto kFloat = static_cast<int64_t>(DataType::Float32);
  if (rewriter.info(real).type != DataType::Float32 ||
      rewriter.info(node->inputs[1]).type != DataType::Float32 || rewriter.rank(node->inputs[1]) > 1 ||
      int_of(*node, "precision", kFloat) != kFloat) {
    return std::nullopt;
  }
  std::optional<Quantization> quantization = quantization_of(node, rewriter);
  if (quantization && (!is_byte_type(quantization->type) || quantization->block != 0)) quantization.reset();
  return quantization;
}

std::optional<kernels::ByteScale> byte_scale(const Node* node, std::string_view op_type,
                                             const Rewriter& rewriter) {
  const std::optional<Quantization> found = byte_quantization(node, op_type, rewriter);
  if (!found || found->axis || !found->is_constant() || !std::isnormal(found->scales[0]) ||
      found->scales[0] < 0)
    return std::nullopt;
  return kernels::ByteScale{found->scales[0],
                            found->zero_points[0] + (found->type == DataType::Int8 ? 128 : 0)};
}

kernels::ByteOutput byte_output(const kernels::ByteScale& scale, const kernels::Activation& clamp) {
  kernels::ByteOutput output{scale.scale, scale.zero_point};
  if (clamp.kind != kernels::Activation::Kind::Clamp) return output;
  const auto byte_of = [&](float real) {
    return static_cast<int32_t>(Quantizer(DataType::UInt8).shift(real / scale.scale, scale.zero_point));
  };
  output.high = byte_of(clamp.beta);
  output.low = std::min(byte_of(clamp.alpha), output.high);
  return output;
}

Unclamped unclamped(const std::string& name, const Rewriter& rewriter) {
  const Node* node = rewriter.sole_producer(name);
  if (!node || (!is_op(*node, "Relu") && !is_op(*node, "Clip"))) return {name};
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(*node);
  const std::optional<kernels::Activation> clamp = activation_of(NodeContext(*node, inputs));
  return clamp ? Unclamped{node->inputs[0], *clamp} : Unclamped{name};
}

std::string add_byte_constant(int32_t byte, DataType type, Rewriter& rewriter) {
  return rewriter.add_constant(scalar_tensor(type == DataType::Int8 ? byte - 128 : byte).cast(type));
}

Node byte_conversion(std::string op_type, const std::string& input, std::string output,
                     const kernels::ByteScale& scale, Rewriter& rewriter) {
  return make_node(std::move(op_type),
                   {input, rewriter.add_constant(scalar_tensor(scale.scale)),
                    add_byte_constant(scale.zero_point, DataType::UInt8, rewriter)},
                   std::move(output));
}

std::string add_unsigned(const std::string& name, Rewriter& rewriter) {
  if (rewriter.info(name).type == DataType::UInt8) return name;
  if (const Tensor* stored = rewriter.constant(name)) {
    Tensor flipped = stored->cast(DataType::UInt8);
    for (uint8_t& byte : flipped.mutable_values<uint8_t>()) byte = kernels::kSignFlip[byte];
    return rewriter.add_constant(flipped);
  }
  std::string result = rewriter.fresh(name);
  rewriter.add(make_step(TableSpec{kernels::kSignFlip}, {name}, result));
  return result;
}

void add_with_unsigned_outputs(Node node, Rewriter& rewriter) {
  std::vector<Node> flips;
  for (std::string& output : node.outputs) {
    if (output.empty() || rewriter.info(output).type != DataType::Int8) continue;
    const std::string original = std::exchange(output, rewriter.fresh(output));
    flips.push_back(make_step(TableSpec{kernels::kSignFlip, DataType::Int8}, {output}, original));
  }
  rewriter.add_absorbing(std::move(node));
  for (Node& flip : flips) rewriter.add(std::move(flip));
}

}  // namespace tercel
