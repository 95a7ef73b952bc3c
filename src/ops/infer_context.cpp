#include "ops/infer_context.h"

#include "graph/model_limits.h"
#include "ops/operator.h"
#include "tensor/access.h"

namespace tercel {

InferContext::InferContext(const Node& node, std::span<const ValueInfo* const> inputs,
                           SubgraphInference subgraphs)
    : InputInfos(inputs),
      node_(node),
      outputs_(node.outputs.size(), tensor_info(has_input(0) ? type(0) : DataType::Undefined)),
      subgraphs_(std::move(subgraphs)) {}

Shape InferContext::output_sizes(size_t i) const {
  std::optional<Shape> sizes = static_shape(output(i));
  if (!sizes) fail(ErrorCode::Internal, "the shape of output {} was taken for known", i);
  return std::move(*sizes);
}

void InferContext::set_type(size_t i, DataType type) {
  if (i < outputs_.size()) outputs_[i].type = type;
}

void InferContext::set_shape(size_t i, Dims shape) {
  if (i >= outputs_.size()) return;
  check_rank_limit(shape.size());
  SmallInts sizes;
  for (const Dim& dim : shape) {
    if (!dim.known()) continue;
    if (dim.value() < 0) reject("output {} would have the impossible shape {}", i, list_text(shape));
    sizes.push_back(dim.value());
  }
  element_count(sizes);  // Throws on overflow, so that later size arithmetic need not check.
  outputs_[i].shape = std::move(shape);
}

void InferContext::set_output(size_t i, ValueInfo info) {
  if (info.shape) check_rank_limit(info.shape->size());
  if (i < outputs_.size()) outputs_[i] = std::move(info);
}

std::optional<Dims> InferContext::followed_elements(size_t i) const {
  const Tensor* tensor = constant(i);
  if (!tensor) return input(i).elements;
  const bool followed = tensor->type() == DataType::Int64 || tensor->type() == DataType::Int32 ||
                        tensor->type() == DataType::Bool;
  if (!followed || tensor->size() > kMostElements) return std::nullopt;
  return to_dims(to_vector<int64_t>(*tensor));
}

std::optional<Dims> InferContext::elements(size_t i) const {
  if (const auto numbers = constant_ints(i)) return to_dims(*numbers);
  if (input(i).elements) return input(i).elements;
  const std::optional<Shape> shape = static_shape(input(i));
  if (!shape || element_count(*shape) > kMostElements) return std::nullopt;
  Dims unknowns(element_count(*shape));
  for (Dim& unknown : unknowns) unknown = Dim::any_integer(dim_from({i}).causes());
  return unknowns;
}

void InferContext::set_elements(size_t i, Dims elements) {
  if (i < outputs_.size() && std::ssize(elements) <= kMostElements)
    outputs_[i].elements = std::move(elements);
}

Dim InferContext::dim_from(std::initializer_list<size_t> inputs) const {
  Causes causes;
  for (const size_t i : inputs) {
    if (has_input(i) && !constant(i)) merge_causes(causes, input(i).content_causes.value_or(data_causes()));
  }
  return Dim::symbol("", causes.empty() ? data_causes() : causes);
}

Causes InferContext::data_causes() const { return {{.kind = Cause::Kind::Data, .subject = describe(node_)}}; }

std::vector<ValueInfo> InferContext::infer_subgraph(std::string_view attribute,
                                                    std::vector<ValueInfo> inputs) const {
  if (!subgraphs_) fail(ErrorCode::Internal, "subgraphs are inferred only at load");
  return subgraphs_(attribute, std::move(inputs));
}

}  // namespace tercel
