#include "graph/value_info.h"

#include "graph/model_limits.h"
#include "tensor/data_type.h"

namespace tercel {

ValueInfo tensor_info(DataType type, std::optional<Dims> shape) {
  return {.kind = TypeKind::Tensor, .type = type, .shape = std::move(shape)};
}

ValueInfo constant_info(const Tensor& tensor) {
  ValueInfo info = tensor_info(tensor.type(), to_dims(tensor.shape()));
  info.constant = tensor;
  return info;
}

ValueInfo sequence_info(ValueInfo item) { return {.kind = TypeKind::Sequence, .inner = {std::move(item)}}; }

ValueInfo info_of_type(const Type& type) {
  if (type.kind == TypeKind::SparseTensor || type.kind == TypeKind::Opaque) {
    fail(ErrorCode::Unsupported, "values of type {} are not supported", type_text(type));
  }
  const bool has_elements = type.kind == TypeKind::Tensor || type.kind == TypeKind::Map;
  if ((has_elements && type.element == DataType::Undefined) ||
      (type.kind != TypeKind::Tensor && type.inner.empty())) {
    fail(ErrorCode::InvalidModel, "the type is missing or incomplete");
  }
  if (type.kind == TypeKind::Tensor) return tensor_info(type.element);
  ValueInfo inner = info_of_type(type.inner.front());
  if (type.kind != TypeKind::Optional)
    return {.kind = type.kind, .type = type.element, .inner = {std::move(inner)}};
  inner.optional = true;
  return inner;
}

ValueInfo input_info(const ValueDecl& input) {
  ValueInfo info = info_of_type(input.type);
  if (input.type.kind != TypeKind::Tensor || !input.type.shape) {
    info.rank_causes = {{.kind = Cause::Kind::InputRank, .subject = input.name}};
    return info;
  }
  check_rank_limit(input.type.shape->size());
  Dims& shape = info.shape.emplace();
  for (const DeclaredDim& dim : *input.type.shape) {
    const Cause cause{Cause::Kind::InputDimension, input.name, std::ssize(shape), dim.name};
    const std::optional<int64_t> size = fixed_size(dim);
    shape.push_back(size ? Dim(*size) : Dim::symbol(dim.name, {cause}));
  }
  return info;
}

ValueInfo without_contents(const ValueInfo& info) {
  return {.kind = info.kind,
          .optional = info.optional,
          .type = info.type,
          .shape = info.shape,
          .rank_causes = info.rank_causes,
          .inner = info.inner};
}

std::optional<Shape> static_shape(const ValueInfo& info) {
  return info.kind == TypeKind::Tensor && info.shape ? known_sizes(*info.shape) : std::nullopt;
}

Causes shape_causes(const ValueInfo& info) {
  if (!info.shape) return info.rank_causes;
  Causes causes;
  for (const Dim& dim : *info.shape) merge_causes(causes, dim.causes());
  return causes;
}

std::string describe(const ValueInfo& info) {
  const std::string inner = info.inner.empty() ? "?" : describe(info.inner.front());
  std::string text = "?";
  if (info.kind == TypeKind::Sequence) text = fmt::format("seq({})", inner);
  if (info.kind == TypeKind::Map) text = fmt::format("map({}, {})", info.type, inner);
  if (info.kind == TypeKind::Tensor)
    text = fmt::format("{}{}", info.type, info.shape ? list_text(*info.shape) : "[...]");
  return info.optional ? fmt::format("optional({})", text) : text;
}

}  // namespace tercel
