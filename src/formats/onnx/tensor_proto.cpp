#include "formats/onnx/tensor_proto.h"

#include "base/arithmetic.h"
#include "tensor/data_type.h"
#include "tensor/spare_bits.h"

namespace tercel {
namespace {

/// The field that lists elements of `type` when they are not raw bytes.
FieldNumber typed_field_of(DataType type) {
  switch (type) {
    case DataType::Float32:
    case DataType::Complex64: return TensorField::kFloats;
    case DataType::Float64:
    case DataType::Complex128: return TensorField::kDoubles;
    case DataType::Int64: return TensorField::kInt64s;
    case DataType::UInt32:
    case DataType::UInt64: return TensorField::kUInt64s;
    case DataType::String: return TensorField::kStrings;
    default: return TensorField::kInt32s;
  }
}

std::vector<std::string> gather_strings(WireReader reader) {
  std::vector<std::string> strings;
  while (reader.next()) {
    if (reader.field() == TensorField::kStrings) strings.push_back(reader.text());
  }
  return strings;
}

/// Turns a typed field into bytes. Each integer is the bits of one element, or one byte of
/// packed elements.
SharedBytes gather_numbers(WireReader reader, DataType type) {
  const FieldNumber field = typed_field_of(type);
  const size_t integer_width = element_size(type);
  auto bytes = std::make_shared<std::string>();
  while (reader.next()) {
    if (reader.field() != field) continue;
    if (field == TensorField::kFloats || field == TensorField::kDoubles) {
      *bytes += reader.float_bytes(field == TensorField::kFloats ? sizeof(float) : sizeof(double));
    } else {
      reader.for_each_integer([&](int64_t value) {
        if (type == DataType::Bool) value = value != 0 ? 1 : 0;
        bytes->append(reinterpret_cast<const char*>(&value), integer_width);
      });
    }
  }
  return {bytes_of(*bytes), bytes};
}

/// The count is checked against the data before anything of the declared size is allocated.
Tensor read_stored_elements(const WireReader& message, const SharedBytes& raw, DataType type, Shape shape) {
  if (!raw.bytes.empty()) return tensor_in_place(raw, std::move(shape), type);
  if (type == DataType::String) return {gather_strings(message), std::move(shape)};
  const SharedBytes numbers = gather_numbers(message, type);
  if (bit_width(type) >= 8 || is_packed_in_lists(type))
    return tensor_in_place(numbers, std::move(shape), type);
  return without_spare_bits(Tensor::borrow(numbers.bytes, std::move(shape), type, numbers.owner));
}

}  // namespace

NamedTensor read_tensor_proto(WireReader reader) {
  const WireReader message = reader;
  NamedTensor result;
  NamedTensor::External layout;
  SharedBytes raw;
  int64_t type_number = 0;
  bool is_external = false;
  while (reader.next()) {
    switch (reader.field()) {
      case TensorField::kDims: reader.append_integers(layout.shape); break;
      case TensorField::kType: type_number = reader.integer(); break;
      case TensorField::kName: result.name = reader.text(); break;
      case TensorField::kRaw: raw = reader.shared_bytes(); break;
      case TensorField::kExternalEntry: layout.entries.push_back(reader.entry()); break;
      case TensorField::kIsExternal: is_external = reader.integer() != 0; break;
      case TensorField::kSegment:
        reader.reject("a tensor in segments is not supported; store it whole", ErrorCode::Unsupported);
      case TensorField::kFloats:
      case TensorField::kInt32s:
      case TensorField::kStrings:
      case TensorField::kInt64s:
      case TensorField::kDoubles:
      case TensorField::kUInt64s: break;  // These wait until the type is known.
      default: reader.annotate(TensorField::kAnnotations, result.annotations);
    }
  }
  if (type_number == 0) message.reject(fmt::format("tensor '{}' has no element type", result.name));
  try {
    layout.type = data_type_numbered(type_number);
    if (is_external) {
      result.external = std::move(layout);
    } else {
      result.tensor = read_stored_elements(message, raw, layout.type, std::move(layout.shape));
    }
  } catch (const Error& error) {
    message.reject(fmt::format("tensor '{}': {}", result.name, error.what()),
                   error.code() == ErrorCode::Unsupported ? error.code() : ErrorCode::InvalidModel);
  }
  return result;
}

SparseTensor read_sparse_tensor_proto(WireReader reader) {
  SparseTensor tensor;
  while (reader.next()) {
    if (reader.field() == SparseTensorField::kValues) tensor.values = read_tensor_proto(reader.message());
    if (reader.field() == SparseTensorField::kIndices) tensor.indices = read_tensor_proto(reader.message());
    if (reader.field() == SparseTensorField::kDims) reader.append_integers(tensor.shape);
  }
  return tensor;
}

void write_tensor_proto(WireWriter& writer, const NamedTensor& tensor) {
  const Tensor& data = tensor.tensor;
  const bool is_external = tensor.external && data.type() == DataType::Undefined;
  writer.integers(TensorField::kDims, is_external ? tensor.external->shape : data.shape());
  writer.integer(TensorField::kType, static_cast<int64_t>(is_external ? tensor.external->type : data.type()));
  writer.text(TensorField::kName, tensor.name);
  if (is_external) {
    writer.entries(TensorField::kExternalEntry, tensor.external->entries);
    writer.integer(TensorField::kIsExternal, 1);
  } else if (data.type() == DataType::String) {
    writer.texts(TensorField::kStrings, data.values<std::string>());
  } else {
    writer.elements(TensorField::kRaw, data);
  }
  writer.annotations(TensorField::kAnnotations, tensor.annotations);
}

void write_sparse_tensor_proto(WireWriter& writer, const SparseTensor& tensor) {
  const auto write_part = [&](FieldNumber field, const NamedTensor& part) {
    // A sparse tensor of nothing but zeros may leave its parts out.
    if (part.external || part.tensor.type() != DataType::Undefined) {
      writer.message(field, [&] { write_tensor_proto(writer, part); });
    }
  };
  write_part(SparseTensorField::kValues, tensor.values);
  write_part(SparseTensorField::kIndices, tensor.indices);
  writer.integers(SparseTensorField::kDims, tensor.shape);
}

NamedTensor decode_tensor(const SharedBytes& file) { return read_tensor_proto(WireReader(file)); }

}  // namespace tercel
