#include "formats/onnx/type_proto.h"

#include <algorithm>

#include "tensor/data_type.h"

namespace tercel {
namespace {

DataType read_element_type(const WireReader& reader) {
  const std::int64_t number = reader.integer();
  try {
    return number == 0 ? DataType::Undefined : data_type_numbered(number);
  } catch (const Error& error) {
    reader.reject(error.what(), error.code());
  }
}

DeclaredDim read_dim_proto(WireReader reader) {
  DeclaredDim dim;
  while (reader.next()) {
    if (reader.field() == DimField::kSize) {
      dim.name.clear();
      // Some exporters write -1 for an unknown size.
      dim.size = reader.integer() >= 0 ? std::optional(reader.integer()) : std::nullopt;
    } else if (reader.field() == DimField::kName) {
      dim.size.reset();
      dim.name = reader.text();
    } else if (reader.field() == DimField::kDenotation) {
      dim.denotation = reader.text();
    }
  }
  return dim;
}

std::vector<DeclaredDim> read_shape_proto(WireReader reader) {
  std::vector<DeclaredDim> shape;
  while (reader.next()) {
    if (reader.field() == ShapeField::kDim) shape.push_back(read_dim_proto(reader.message()));
  }
  return shape;
}

void read_type_detail(const WireReader& reader, Type& type) {
  const auto read_inner = [&] {
    type.inner.resize(1);
    type.inner.front() = read_type_proto(reader.nested_message());
  };
  switch (type.kind) {
    case TypeKind::Tensor:
    case TypeKind::SparseTensor:
      if (reader.field() == TypeField::kElement) type.element = read_element_type(reader);
      if (reader.field() == TypeField::kShape) type.shape = read_shape_proto(reader.message());
      break;
    case TypeKind::Map:
      if (reader.field() == TypeField::kMapKey) type.element = read_element_type(reader);
      if (reader.field() == TypeField::kMapValue) read_inner();
      break;
    case TypeKind::Opaque:
      if (reader.field() == TypeField::kOpaqueDomain) type.opaque_domain = reader.text();
      if (reader.field() == TypeField::kOpaqueName) type.opaque_name = reader.text();
      break;
    default:
      if (reader.field() == TypeField::kContent) read_inner();
  }
}

void write_dim_proto(WireWriter& writer, const DeclaredDim& dim) {
  if (dim.size) {
    writer.integer(DimField::kSize, *dim.size);
  } else {
    writer.text(DimField::kName, dim.name);
  }
  writer.text(DimField::kDenotation, dim.denotation);
}

void write_type_details(WireWriter& writer, const Type& type) {
  switch (type.kind) {
    case TypeKind::Tensor:
    case TypeKind::SparseTensor:
      writer.integer(TypeField::kElement, static_cast<std::int64_t>(type.element));
      if (type.shape) {
        writer.message(TypeField::kShape,
                       [&] { writer.messages(ShapeField::kDim, *type.shape, write_dim_proto); });
      }
      break;
    case TypeKind::Map:
      writer.integer(TypeField::kMapKey, static_cast<std::int64_t>(type.element));
      writer.messages(TypeField::kMapValue, type.inner, write_type_proto);
      break;
    case TypeKind::Opaque:
      writer.text(TypeField::kOpaqueDomain, type.opaque_domain);
      writer.text(TypeField::kOpaqueName, type.opaque_name);
      break;
    default: writer.messages(TypeField::kContent, type.inner, write_type_proto);
  }
}

}  // namespace

Type read_type_proto(WireReader reader) {
  constexpr const auto& kFields = TypeField::kDetails;
  Type type;
  while (reader.next()) {
    if (const auto* found = std::find(kFields.begin(), kFields.end(), reader.field());
        found != kFields.end()) {
      type = {.kind = static_cast<TypeKind>(found - kFields.begin()),
              .denotation = std::move(type.denotation)};
      WireReader details = reader.message();
      while (details.next()) read_type_detail(details, type);
      const bool is_container =
          type.kind == TypeKind::Sequence || type.kind == TypeKind::Optional || type.kind == TypeKind::Map;
      if (is_container) type.inner.resize(1);
    } else if (reader.field() == TypeField::kDenotation) {
      type.denotation = reader.text();
    }
  }
  return type;
}

ValueDecl read_value_proto(WireReader reader) {
  ValueDecl value;
  while (reader.next()) {
    switch (reader.field()) {
      case ValueField::kName: value.name = reader.text(); break;
      case ValueField::kType: value.type = read_type_proto(reader.message()); break;
      default: reader.annotate(ValueField::kAnnotations, value.annotations);
    }
  }
  return value;
}

void write_type_proto(WireWriter& writer, const Type& type) {
  if (type.kind != TypeKind::Unknown) {
    writer.message(TypeField::kDetails.at(static_cast<std::size_t>(type.kind)),
                   [&] { write_type_details(writer, type); });
  }
  writer.text(TypeField::kDenotation, type.denotation);
}

void write_value_proto(WireWriter& writer, const ValueDecl& value) {
  writer.text(ValueField::kName, value.name);
  if (value.type.kind != TypeKind::Unknown || !value.type.denotation.empty()) {
    writer.message(ValueField::kType, [&] { write_type_proto(writer, value.type); });
  }
  writer.annotations(ValueField::kAnnotations, value.annotations);
}

}  // namespace tercel
