#include "formats/onnx_text/write_value.h"

#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx_text/lexer.h"
#include "formats/onnx_text/numbers.h"
#include "formats/onnx_text/printer.h"
#include "formats/onnx_text/read_type.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

std::string dimension_literal(const DeclaredDim& dimension) {
  if (dimension.size) return std::to_string(*dimension.size);
  return dimension.name.empty() ? "?" : name_literal(dimension.name);
}

std::string tensor_type_literal(const Type& type) {
  if (!type.shape) return fmt::format("{}[]", type.element);
  if (type.shape->empty()) return std::string(to_string(type.element));
  std::vector<std::string> dimensions;
  for (const DeclaredDim& dimension : *type.shape) dimensions.push_back(dimension_literal(dimension));
  return fmt::format("{}[{}]", type.element, join(dimensions));
}

std::string opaque_type_literal(const Type& type) {
  const std::string domain = type.opaque_domain.empty() ? "" : domain_literal(type.opaque_domain) + ", ";
  return fmt::format("opaque({}{})", domain, name_literal(type.opaque_name));
}

std::string sized_type_literal(DataType type, const Shape& shape) {
  return fmt::format("{}{}", type, shape.empty() ? "" : list_text(shape));
}

bool is_unread_external(const NamedTensor& named) {
  return named.external && named.tensor.type() == DataType::Undefined;
}

DataType stored_element_type(const NamedTensor& named) {
  const DataType type = is_unread_external(named) ? named.external->type : named.tensor.type();
  if (type == DataType::Undefined) fail(ErrorCode::InvalidModel, "tensor '{}' holds nothing", named.name);
  return type;
}

/// Reads `bytes`, at any alignment, as numbers of type `T`.
template <class T>
void write_reals(TextWriter& out, std::span<const std::byte> bytes) {
  const auto literal = [&](size_t i) {
    T value = 0;
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
    return float_literal(value);
  };
  out.write_values("{", bytes.size() / sizeof(T), literal, "}");
}

/// Also the bit patterns of narrow floats, and the bytes of packed elements.
void write_unsigned(TextWriter& out, std::span<const std::byte> bytes, size_t width) {
  const auto literal = [&](size_t i) {
    uint64_t value = 0;
    std::memcpy(&value, &bytes[i * width], width);
    return std::to_string(value);
  };
  out.write_values("{", bytes.size() / width, literal, "}");
}

void write_elements(TextWriter& out, const Tensor& tensor) {
  const DataType type = tensor.type();
  const std::span bytes(static_cast<const std::byte*>(tensor.data()), tensor.byte_size());
  if (type == DataType::String) {
    const std::span<const std::string> strings = tensor.values<std::string>();
    out.write_values("{", strings.size(), [&](size_t i) { return string_literal(strings[i]); }, "}");
  } else if (type == DataType::Float32 || type == DataType::Complex64) {
    write_reals<float>(out, bytes);
  } else if (type == DataType::Float64 || type == DataType::Complex128) {
    write_reals<double>(out, bytes);
  } else if (is_packed_in_lists(type)) {
    write_unsigned(out, tensor.to_bytes(), 1);
  } else if (type_class(type) == TypeClass::Signed) {
    out.write_values("{", tensor.size(), [&](size_t i) { return element_text(tensor, i); }, "}");
  } else {
    write_unsigned(out, bytes, element_size(type));
  }
}

/// `heading` is what stands between the type and the data.
void write_tensor_under(TextWriter& out, const NamedTensor& named, std::string_view heading) {
  const bool external = is_unread_external(named);
  out.write(sized_type_literal(stored_element_type(named),
                               external ? named.external->shape : named.tensor.shape()));
  out.write(heading);
  external ? write_string_pairs(out, named.external->entries) : write_elements(out, named.tensor);
}

std::string initializer_heading(std::string_view name) { return fmt::format(" {} = ", name_literal(name)); }

}  // namespace

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + '"';
}

std::string name_literal(std::string_view name) {
  return is_plain_word(name) ? std::string(name) : string_literal(name);
}

std::string domain_literal(std::string_view domain) {
  for (size_t start = 0; start <= domain.size();) {
    const std::string_view word = domain.substr(start, domain.find('.', start) - start);
    if (!is_plain_word(word)) return string_literal(domain);
    start += word.size() + 1;
  }
  return std::string(domain);
}

std::string print_type(const Type& type) {
  const std::string inner = type.inner.empty() ? "" : print_type(type.inner.front());
  switch (type.kind) {
    case TypeKind::Tensor: return tensor_type_literal(type);
    case TypeKind::SparseTensor: return fmt::format("sparse_tensor({})", tensor_type_literal(type));
    case TypeKind::Sequence: return fmt::format("seq({})", inner);
    case TypeKind::Optional: return fmt::format("optional({})", inner);
    case TypeKind::Map: return fmt::format("map({}, {})", type.element, inner);
    case TypeKind::Opaque: return opaque_type_literal(type);
    default: return "";
  }
}

std::string declaration_literal(const Type& type, std::string_view name) {
  if (type.kind != TypeKind::Unknown) return fmt::format("{} {}", print_type(type), name_literal(name));
  return is_type_word(name) ? string_literal(name) : name_literal(name);
}

void write_string_pairs(TextWriter& out, const Metadata& pairs) {
  std::vector<std::string> items;
  for (const auto& [key, value] : pairs) items.push_back(string_literal(key) + ": " + string_literal(value));
  out.write_list("[", items, "]");
}

void write_initializer(TextWriter& out, const NamedTensor& tensor) {
  write_tensor_under(out, tensor, initializer_heading(tensor.name));
}

void write_tensor_literal(TextWriter& out, const NamedTensor& tensor) {
  if (is_plain_word(tensor.name)) return write_initializer(out, tensor);
  write_tensor_under(out, tensor, is_unread_external(tensor) ? " = " : " ");
}

void write_sparse_literal(TextWriter& out, const SparseTensor& sparse, bool is_initializer) {
  out.write(
      fmt::format("sparse_tensor({})", sized_type_literal(stored_element_type(sparse.values), sparse.shape)));
  out.write(is_initializer ? initializer_heading(sparse.values.name) : " ");
  const auto write_part = [&](size_t i) {
    out.write(i == 0 ? "values: " : "indices: ");
    write_tensor_literal(out, i == 0 ? sparse.values : sparse.indices);
  };
  out.write_lines("{", 2, write_part, ",", "}");
}

}  // namespace tercel
