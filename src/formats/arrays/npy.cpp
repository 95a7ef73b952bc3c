#include "formats/arrays/npy.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/memory_charge.h"
#include "base/text.h"
#include "formats/arrays/npy_header.h"
#include "formats/arrays/npy_strings.h"
#include "tensor/access.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"
#include "tensor/file_bytes.h"

namespace tercel {
namespace {

constexpr std::array<std::pair<std::string_view, DataType>, 14> kNpyNumbers{{
    {"b1", DataType::Bool},
    {"i1", DataType::Int8},
    {"i2", DataType::Int16},
    {"i4", DataType::Int32},
    {"i8", DataType::Int64},
    {"u1", DataType::UInt8},
    {"u2", DataType::UInt16},
    {"u4", DataType::UInt32},
    {"u8", DataType::UInt64},
    {"f2", DataType::Float16},
    {"f4", DataType::Float32},
    {"f8", DataType::Float64},
    {"c8", DataType::Complex64},
    {"c16", DataType::Complex128},
}};

struct NpyElement {
  DataType type;
  char kind;
  int64_t size;
  /// The bytes to which byte order applies: those of a number, half a complex number, or a character.
  int64_t word;
};

NpyElement parse_npy_dtype(std::string_view dtype) {
  const std::string_view code = dtype.substr(dtype.find_first_of("<>|=") == 0 ? 1 : 0);
  const char kind = code.empty() ? '\0' : code.front();
  for (const auto& [name, type] : kNpyNumbers) {
    const auto size = static_cast<int64_t>(element_size(type));
    if (name == code) return {type, kind, size, kind == 'c' ? size / 2 : size};
  }
  if (kind == 'S' || kind == 'U') {
    int64_t length = 0;
    const char* const end = code.data() + code.size();
    const int64_t word = kind == 'U' ? 4 : 1;
    if (std::from_chars(code.data() + 1, end, length).ptr == end && length > 0) {
      return {DataType::String, kind, checked_mul(length, word), word};
    }
  }
  if (kind == 'O') {
    fail(ErrorCode::Unsupported,
         "the array holds pickled Python objects, which are not safe to read; "
         "save it as array.astype(str) or array.astype('float32')");
  }
  fail(ErrorCode::Unsupported,
       "dtype '{}' is not supported; convert the array first, as with array.astype('float32')",
       dtype.substr(0, 40));
}

SharedBytes with_bytes_swapped(std::span<const std::byte> bytes, int64_t word) {
  auto swapped = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  for (auto at = swapped->begin(); at != swapped->end(); at += word) std::reverse(at, at + word);
  return {*swapped, swapped};
}

Tensor decode_npy_elements(const SharedBytes& data, const NpyElement& element, const Shape& shape) {
  if (element.type != DataType::String) return aligned(tensor_in_place(data, shape, element.type));
  Tensor tensor = Tensor::zeros(shape, DataType::String);
  std::string_view rest = as_text(data.bytes);
  for (std::string& text : tensor.mutable_values<std::string>()) {
    text = decode_npy_string(rest.substr(0, element.size), element.kind);
    rest.remove_prefix(element.size);
  }
  return tensor;
}

/// `stored` has the right shape, but its first axis varies fastest.
Tensor from_fortran_order(const Tensor& stored) {
  const Shape& shape = stored.shape();
  const DataType type = stored.type();
  SmallInts strides = strides_of(Shape(shape.rbegin(), shape.rend()));
  std::reverse(strides.begin(), strides.end());
  Tensor tensor = TensorAccess::allocate(type, shape);
  SmallInts index(shape.size());
  for (int64_t i = 0; i < tensor.size(); ++i, next_index(index, shape)) {
    copy_elements(type, skip_elements(type, stored.data(), offset_at(index, strides)),
                  skip_elements(type, tensor.mutable_data(), i), 1);
  }
  return tensor;
}

}  // namespace

bool is_npy(std::span<const std::byte> bytes) { return as_text(bytes).starts_with(kNpySignature); }

Tensor decode_npy(const SharedBytes& file) {
  std::string_view rest = as_text(file.bytes);
  const NpyHeader header = take_npy_header(rest);
  const NpyElement element = parse_npy_dtype(header.dtype);
  if (const int64_t needed = checked_mul(element_count(header.shape), element.size);
      needed != std::ssize(rest)) {
    fail(
        ErrorCode::InvalidArgument, "{}{} takes {} bytes, but {} follow the header; {}", element.type,
        list_text(header.shape), needed, rest.size(),
        needed > std::ssize(rest) ? "the file is cut short" : "save one array to a file, or use numpy.savez");
  }
  const SharedBytes data = header.dtype.starts_with('>') ? with_bytes_swapped(bytes_of(rest), element.word)
                                                         : SharedBytes{bytes_of(rest), file.owner};
  const Tensor tensor = decode_npy_elements(data, element, header.shape);
  return header.fortran_order ? from_fortran_order(tensor) : tensor;
}

std::string encode_npy(const Tensor& tensor) {
  const DataType type = tensor.type();
  if (type == DataType::String) {
    const NpyStrings strings = encode_npy_strings(tensor.values<std::string>());
    const MemoryCharge charge(strings.data.size());
    return encode_npy_header(strings.dtype, tensor.shape()) + strings.data;
  }
  for (const auto& [name, known] : kNpyNumbers) {
    if (known != type) continue;
    const MemoryCharge charge(tensor.byte_size());
    std::string file =
        encode_npy_header(fmt::format("{}{}", element_size(type) == 1 ? '|' : '<', name), tensor.shape());
    write_elements(tensor, [&](std::span<const std::byte> bytes) { file += as_text(bytes); });
    return file;
  }
  if (type == DataType::Undefined) fail(ErrorCode::InvalidArgument, "the tensor holds nothing");
  const DataType wide_integer = type_class(type) == TypeClass::Signed ? DataType::Int8 : DataType::UInt8;
  return encode_npy(tensor.cast(is_float(type) ? DataType::Float32 : wide_integer));
}

}  // namespace tercel
