#include "ops/quantize/quantization.h"

#include "tensor/access.h"

namespace tercel {

std::optional<Quantization> quantization_of(const NodeContext& node) {
  constexpr size_t kScale = 1;
  constexpr size_t kZeroPoint = 2;
  const bool quantizes = node.node().op_type == "QuantizeLinear";
  if (!node.node().domain.empty() || (!quantizes && node.node().op_type != "DequantizeLinear"))
    return std::nullopt;
  const std::optional<Dims>& shape = node.input(kScale).shape;
  if (!shape || (shape->size() == 1 && !shape->front().known())) return std::nullopt;

  Quantization result{.type = node.type(0)};
  if (quantizes) {
    result.type = node.get_data_type("output_dtype",
                                     node.has_input(kZeroPoint) ? node.type(kZeroPoint) : DataType::UInt8);
  }
  if (!product(*shape).is(1)) {
    if (!node.input(0).shape) return std::nullopt;
    result.axis = resolve_axis(node.get_int("axis", 1), node.rank(0));
    result.block = node.get_int("block_size", 0);
  }

  const Tensor* scales = node.constant(kScale);
  const Tensor* zero_points = node.constant(kZeroPoint);
  if (!scales || (node.has_input(kZeroPoint) && !zero_points)) return result;
  result.scales = to_vector<float>(*scales);
  result.zero_points = zero_points ? to_vector<int32_t>(*zero_points) : std::vector<int32_t>(scales->size());
  if (zero_points && is_float(result.type) &&
      to_vector<float>(*zero_points) != to_vector<float>(vector_tensor(result.zero_points))) {
    return std::nullopt;
  }
  return result;
}

}  // namespace tercel
