#include "graph/signature.h"

#include <algorithm>
#include <unordered_set>

namespace tercel {
namespace {

Type type_of_info(const ValueInfo& info) {
  Type type{.kind = info.kind, .element = info.type};
  for (const ValueInfo& inner : info.inner) type.inner.push_back(type_of_info(inner));
  if (info.kind == TypeKind::Tensor && info.shape) {
    std::vector<DeclaredDim>& shape = type.shape.emplace();
    for (const Dim& dim : *info.shape)
      shape.push_back(dim.known() ? DeclaredDim{.size = dim.value()} : DeclaredDim());
  }
  return info.optional ? Type{.kind = TypeKind::Optional, .inner = {type}} : type;
}

}  // namespace

ValueSpec spec_of(const ValueDecl& value) {
  ValueSpec spec{.name = value.name, .type = type_text(value.type)};
  if (value.type.kind == TypeKind::Tensor) spec.element_type = value.type.element;
  const bool has_content = value.type.kind == TypeKind::Optional && !value.type.inner.empty();
  if (const auto& shape = (has_content ? value.type.inner.front() : value.type).shape) {
    spec.shape.emplace();
    for (const DeclaredDim& dim : *shape) {
      spec.shape->push_back(fixed_size(dim) ? Dimension{.size = dim.size} : Dimension{.name = dim.name});
    }
  }
  return spec;
}

ValueSpec spec_of(const ValueDecl& value, const ValueInfo& inferred) {
  const Type& declared = value.type;
  const bool is_partial =
      declared.kind == TypeKind::Unknown || (declared.kind == TypeKind::Tensor && !declared.shape);
  return is_partial ? spec_of({.name = value.name, .type = type_of_info(inferred)}) : spec_of(value);
}

void merge_inferred_shape(ValueSpec& spec, const ValueInfo& inferred, std::span<const ValueSpec> inputs) {
  if (!spec.shape || !inferred.shape || spec.shape->size() != inferred.shape->size()) return;
  for (size_t axis = 0; axis < spec.shape->size(); ++axis) {
    Dimension& declared = (*spec.shape)[axis];
    const Dim& size = (*inferred.shape)[axis];
    if (declared.size || (!size.known() && !declared.name.empty())) continue;
    const std::string name = size.to_string();
    const auto has_that_axis = [&](const ValueSpec& input) {
      return input.shape && std::ranges::count(*input.shape, name, &Dimension::name) > 0;
    };
    if (size.known()) {
      declared = {.size = size.value()};
    } else if (std::ranges::any_of(inputs, has_that_axis)) {
      declared.name = name;
    }
  }
}

std::vector<ValueSpec> input_specs(const Graph& graph) {
  std::unordered_set<std::string_view> initialized;
  for (const NamedTensor& tensor : graph.initializers) initialized.insert(tensor.name);
  for (const SparseTensor& tensor : graph.sparse_initializers) initialized.insert(tensor.values.name);
  std::vector<ValueSpec> specs;
  for (const ValueDecl& input : graph.inputs) {
    if (!initialized.contains(input.name)) specs.push_back(spec_of(input));
  }
  return specs;
}

std::vector<ValueSpec> output_specs(const Graph& graph) {
  std::vector<ValueSpec> specs;
  for (const ValueDecl& output : graph.outputs) specs.push_back(spec_of(output));
  return specs;
}

}  // namespace tercel
