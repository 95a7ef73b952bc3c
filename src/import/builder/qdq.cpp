#include "import/builder/qdq.h"

#include "tensor/access.h"

namespace tercel {
namespace {

GraphValue converted_by(std::string op_type, GraphBuilder& graph, const GraphValue& x,
                        const Quantization& how) {
  const Shape shape = how.axis ? Shape{std::ssize(how.scales)} : Shape();
  GraphValues inputs{x, graph.constant("scale", Tensor(how.scales, shape))};
  // Int32 has no zero point but 0.
  if (how.type != DataType::Int32)
    inputs.push_back(graph.constant("zero_point", Tensor(how.zero_points, shape).cast(how.type)));
  GraphBuilder::Attributes attributes;
  if (how.axis) attributes.push_back(int_attribute("axis", x.stored_axis(*how.axis)));
  return graph.node(std::move(op_type), inputs, std::move(attributes));
}

}  // namespace

GraphValue quantized(GraphBuilder& graph, const GraphValue& real, const Quantization& how) {
  return converted_by("QuantizeLinear", graph, real, how);
}

GraphValue dequantized(GraphBuilder& graph, const GraphValue& stored, const Quantization& how) {
  return converted_by("DequantizeLinear", graph, stored, how);
}

}  // namespace tercel
