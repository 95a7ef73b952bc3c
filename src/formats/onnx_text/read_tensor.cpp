#include "formats/onnx_text/read_tensor.h"

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "formats/onnx_text/numbers.h"
#include "formats/onnx_text/read_type.h"
#include "tensor/data_type.h"
#include "tensor/narrow_float.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// Gathers a tensor's literals. Memory grows with the text read, never with the shape that it claims.
class TensorLiterals {
 public:
  TensorLiterals(Lexer& lexer, DataType type) : lexer_(lexer), type_(type), bits_(bit_width(type)) {}

  void read_one() {
    switch (type_) {
      case DataType::String: strings_.push_back(lexer_.take_string("a string")); break;
      case DataType::Float32:
      case DataType::Complex64: append(read_float(lexer_)); break;
      case DataType::Float64:
      case DataType::Complex128: append(read_double(lexer_)); break;
      case DataType::Int64: append(read_integer(lexer_)); break;
      case DataType::UInt64: append(read_uint64(lexer_)); break;
      case DataType::Bool: append(read_integer(lexer_, 0, 1), 1); break;
      default: append(is_float(type_) ? read_narrow_float() : read_narrow_integer(), element_size(type_));
    }
    ++count_;
  }

  Tensor finish(Shape shape, size_t offset) const {
    check_count(shape, offset);
    if (type_ == DataType::String) return Tensor(strings_, std::move(shape));
    if (is_packed()) return Tensor::from_bytes(bytes_, std::move(shape), type_);
    return Tensor::borrow(std::span(bytes_), std::move(shape), type_).clone();
  }

 private:
  bool is_packed() const { return is_packed_in_lists(type_) && !decimals_; }

  /// Little-endian, so the first `size` bytes of an integer are its low ones.
  template <class T>
  void append(T value, size_t size = sizeof(T)) {
    const auto* first = reinterpret_cast<const std::byte*>(&value);
    bytes_.insert(bytes_.end(), first, first + size);
  }

  int64_t read_narrow_integer() {
    const int64_t span = int64_t{1} << (is_packed() ? 8 : bits_);
    if (type_class(type_) != TypeClass::Signed) return read_integer(lexer_, 0, span - 1);
    // A byte of packed elements is written with or without a sign.
    return read_integer(lexer_, -span / 2, bits_ < 8 ? span - 1 : span / 2 - 1);
  }

  /// To ONNX an integer here is a bit pattern. Among decimals it would surely be meant as a value.
  int64_t read_narrow_float() {
    const Token token = lexer_.current();
    if (!token.is_number()) lexer_.fail_expected("a number");
    const bool decimal = token.kind != TokenKind::Integer;
    if (count_ > 0 && decimal != decimals_) {
      fail_syntax(token.offset,
                  "in a {} tensor an integer is a bit pattern, and cannot be mixed with decimals; "
                  "give every value a point, as in 2.0",
                  type_);
    }
    decimals_ = decimal;
    if (!decimal) return read_narrow_integer();
    const double value = read_double(lexer_);
    const std::uint16_t bits = encode_narrow_float(type_, value, Overflow::ToInfinityOrNan);
    if (!is_held_by(bits, value)) {
      fail_syntax(token.offset, "the number {} is out of range for {}", quoted_excerpt(token.text), type_);
    }
    return bits;
  }

  bool is_held_by(std::uint16_t bits, double value) const {
    if (bits_ < 8) {
      // Having no infinity, these types would turn anything into their largest number.
      const int top = (1 << (bits_ - 1)) - 1;
      const float largest = decode_narrow_float(type_, top);
      return std::abs(value) < largest + (largest - decode_narrow_float(type_, top - 1)) / 2;
    }
    const float stored = decode_narrow_float(type_, bits);
    return std::isnan(stored) == std::isnan(value) && std::isinf(stored) == std::isinf(value);
  }

  void check_count(const Shape& shape, size_t offset) const {
    auto needed = static_cast<uint64_t>(element_count(shape));
    std::string reason;
    if (type_class(type_) == TypeClass::Complex) {
      needed *= 2;
      reason = " (a real and an imaginary part for each element)";
    } else if (is_packed()) {
      needed = ceil_div(element_count(shape), 8 / bits_);
      reason = fmt::format(" (bytes that pack {} elements each, the first in the lowest bits)", 8 / bits_);
    }
    if (needed == count_) return;
    fail_syntax(offset, "wrong element count for {}{}: expected {} value{}{}, but found {}", type_,
                shape.empty() ? "" : list_text(shape), needed, needed == 1 ? "" : "s", reason, count_);
  }

  Lexer& lexer_;
  DataType type_;
  int bits_;
  uint64_t count_ = 0;
  bool decimals_ = false;
  std::vector<std::byte> bytes_;
  std::vector<std::string> strings_;
};

Shape shape_of_literal(const ValueDecl& heading, TypeKind kind) {
  const Type& type = heading.type;
  const size_t offset = heading.location.value_or(0);
  if (type.kind != kind || type.element == DataType::Undefined) {
    fail_syntax(offset, "expected a tensor type such as 'float[2, 3]' for the values that follow");
  }
  if (!type.shape) {
    fail_syntax(offset, "a tensor with values needs its sizes, as in '{0}[2]'; a scalar is plain '{0}'",
                type.element);
  }
  Shape shape;
  for (const DeclaredDim& dimension : *type.shape) {
    if (!dimension.size) {
      fail_syntax(offset, "a tensor with values needs an integer for each size, but found {}",
                  quoted_excerpt(dimension.name.empty() ? "?" : dimension.name));
    }
    shape.push_back(*dimension.size);
  }
  try {
    element_count(shape);
  } catch (const Error& error) {
    fail_syntax(offset, "{}", error.what());
  }
  return shape;
}

NamedTensor read_sparse_part(Lexer& lexer, std::string_view key) {
  lexer.expect(key, "in the sparse tensor");
  lexer.expect(":", "and a tensor");
  return read_named_tensor(lexer);
}

}  // namespace

ValueDecl read_tensor_heading(Lexer& lexer, Type type, size_t type_offset) {
  ValueDecl heading{.type = std::move(type), .location = type_offset};
  if (lexer.current().is_name()) heading.name = lexer.take_name("the tensor's name");
  lexer.accept("=");
  return heading;
}

NamedTensor read_tensor_data(Lexer& lexer, const ValueDecl& heading) {
  Shape shape = shape_of_literal(heading, TypeKind::Tensor);
  NamedTensor named{.name = heading.name};
  const size_t offset = lexer.offset();
  if (lexer.at(".")) {
    fail_syntax(offset,
                "expected the tensor's values; onnx.printer writes '...' for those that it cannot print, "
                "so make the text from the binary model with 'tercel convert'");
  }
  if (lexer.at("[") && lexer.peek().kind == TokenKind::String) {
    named.external = {heading.type.element, std::move(shape), read_string_pairs(lexer)};
    return named;
  }
  TensorLiterals literals(lexer, heading.type.element);
  lexer.read_list("{", "}", "the tensor's values", [&] { literals.read_one(); });
  named.tensor = literals.finish(std::move(shape), offset);
  return named;
}

SparseTensor read_sparse_data(Lexer& lexer, const ValueDecl& heading) {
  SparseTensor sparse{.shape = shape_of_literal(heading, TypeKind::SparseTensor)};
  lexer.expect("{", "before the sparse tensor's values and indices");
  const size_t offset = lexer.offset();
  NamedTensor& values = sparse.values = read_sparse_part(lexer, "values");
  const DataType element = values.external ? values.external->type : values.tensor.type();
  if (element != heading.type.element) {
    fail_syntax(offset, "expected values of type {}, but found {}", heading.type.element, element);
  }
  if (!heading.name.empty()) values.name = heading.name;
  lexer.expect(",", "and the sparse tensor's indices");
  sparse.indices = read_sparse_part(lexer, "indices");
  lexer.expect("}", "to close the sparse tensor");
  return sparse;
}

NamedTensor read_named_tensor(Lexer& lexer) {
  const size_t offset = lexer.offset();
  return read_tensor_data(lexer, read_tensor_heading(lexer, read_type(lexer), offset));
}

Metadata read_string_pairs(Lexer& lexer) {
  Metadata pairs;
  lexer.read_list("[", "]", "the keys and values", [&] {
    std::string key = lexer.take_string("a key");
    lexer.expect(":", "after the key");
    pairs.emplace_back(std::move(key), lexer.take_string("a value"));
  });
  return pairs;
}

}  // namespace tercel
