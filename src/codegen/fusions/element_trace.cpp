#include "codegen/fusions/element_trace.h"

#include <algorithm>
#include <numeric>

#include "ops/evaluate.h"
#include "ops/registry.h"
#include "tensor/access.h"

namespace tercel {

Places all_places(int64_t count) {
  Places places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

std::optional<int64_t> traceable_size(const std::string& name, const Rewriter& rewriter) {
  const ValueInfo& info = rewriter.info(name);
  if (info.kind != TypeKind::Tensor || info.type != DataType::Float32) return std::nullopt;
  const std::optional<Shape> shape = static_shape(info);
  if (!shape || element_count(*shape) == 0 || element_count(*shape) > kMostPlaces) return std::nullopt;
  return element_count(*shape);
}

bool moves_elements(const Node& node, const Rewriter& rewriter) {
  const bool pads = is_op(node, "Pad") && float_of(node, "value", 0) == 0;
  if (node.step || node.outputs.size() != 1 || (!pads && !traits_of(node).moves_data)) return false;
  const auto adds_no_values = [&](const std::string& name) {
    const Tensor* constant = rewriter.constant(name);
    if (!constant) return name.empty();
    return is_integer(constant->type()) || (pads && to_vector<double>(*constant) == std::vector{0.0});
  };
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(), adds_no_values) &&
         traceable_size(node.inputs[0], rewriter) && traceable_size(node.outputs[0], rewriter);
}

bool trace_back(const Node& node, const Rewriter& rewriter, Places& places) {
  // The operator itself is run on the numbers from 1 up, so that none of its rules is written twice.
  const Shape shape = *static_shape(rewriter.info(node.inputs[0]));
  std::vector<float> numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 1.0F);
  const ValueInfo numbered = constant_info(Tensor(numbers, shape));
  std::vector<const ValueInfo*> inputs = rewriter.input_infos(node);
  inputs[0] = &numbered;
  const std::unique_ptr<Operator> op = definition_of(node).make(NodeContext(node, inputs));
  InferContext context(node, inputs);
  infer_outputs(*op, context);
  ModelAllowance allowance;
  fold_outputs(*op, context, kMostPlaces * 4, allowance);
  const std::optional<Tensor>& result = context.output(0).constant;
  if (!result) return false;
  const std::vector<int32_t> moved = to_vector<int32_t>(*result);
  for (int32_t& place : places) place = place < 0 ? place : moved[place] - 1;
  return true;
}

}  // namespace tercel
