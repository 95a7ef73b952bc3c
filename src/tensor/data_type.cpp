#include "tensor/data_type.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/arithmetic.h"
#include "base/error.h"

namespace tercel {
namespace {

static_assert(std::endian::native == std::endian::little,
              "weights are read in place from little-endian files");

struct TypeTraits {
  std::string_view name;
  TypeClass type_class;
  int bits;
};

/// Indexed by ONNX's number.
constexpr std::array<TypeTraits, 29> kTypes{{
    {"undefined", TypeClass::Undefined, 0},  {"float", TypeClass::Float, 32},
    {"uint8", TypeClass::Unsigned, 8},       {"int8", TypeClass::Signed, 8},
    {"uint16", TypeClass::Unsigned, 16},     {"int16", TypeClass::Signed, 16},
    {"int32", TypeClass::Signed, 32},        {"int64", TypeClass::Signed, 64},
    {"string", TypeClass::String, 0},        {"bool", TypeClass::Bool, 8},
    {"float16", TypeClass::Float, 16},       {"double", TypeClass::Float, 64},
    {"uint32", TypeClass::Unsigned, 32},     {"uint64", TypeClass::Unsigned, 64},
    {"complex64", TypeClass::Complex, 64},   {"complex128", TypeClass::Complex, 128},
    {"bfloat16", TypeClass::Float, 16},      {"float8e4m3fn", TypeClass::Float, 8},
    {"float8e4m3fnuz", TypeClass::Float, 8}, {"float8e5m2", TypeClass::Float, 8},
    {"float8e5m2fnuz", TypeClass::Float, 8}, {"uint4", TypeClass::Unsigned, 4},
    {"int4", TypeClass::Signed, 4},          {"float4e2m1", TypeClass::Float, 4},
    {"float8e8m0", TypeClass::Float, 8},     {"uint2", TypeClass::Unsigned, 2},
    {"int2", TypeClass::Signed, 2},          {"float6e2m3", TypeClass::Float, 6},
    {"float6e3m2", TypeClass::Float, 6},
}};

const TypeTraits& traits_of(DataType type) {
  const auto number = static_cast<std::size_t>(type);
  return kTypes[number < kTypes.size() ? number : 0];
}

}  // namespace

std::string_view to_string(DataType type) { return traits_of(type).name; }
TypeClass type_class(DataType type) { return traits_of(type).type_class; }
int bit_width(DataType type) { return traits_of(type).bits; }

[[gnu::flatten]] std::size_t element_size(DataType type) {
  return type == DataType::String ? sizeof(std::string) : static_cast<std::size_t>(bit_width(type) + 7) / 8;
}

std::int64_t bytes_for(DataType type, std::int64_t count) {
  return checked_mul(count, static_cast<std::int64_t>(element_size(type)));
}

std::optional<DataType> data_type_named(std::string_view name) {
  for (std::size_t number = 1; number < kTypes.size(); ++number) {
    if (kTypes[number].name == name) return static_cast<DataType>(number);
  }
  return std::nullopt;
}

DataType data_type_numbered(std::int64_t number) {
  if (number < 1 || number >= std::ssize(kTypes)) {
    fail(ErrorCode::Unsupported, "element type {} is unknown; Tercel knows 1 to {}", number,
         kTypes.size() - 1);
  }
  return static_cast<DataType>(number);
}

std::vector<std::string> data_type_names() {
  std::vector<std::string> names;
  for (std::size_t number = 1; number < kTypes.size(); ++number) names.emplace_back(kTypes[number].name);
  return names;
}

}  // namespace tercel
