#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/data_type.h"

namespace tercel {

enum class TypeClass { Undefined, Bool, Signed, Unsigned, Float, Complex, String };

TypeClass type_class(DataType type);
/// Bits per element in a file: 4 for int4, and 0 for a string.
int bit_width(DataType type);

/// True where ONNX's lists of numbers, in `int32_data` and in text, pack several elements into each number.
inline bool is_packed_in_lists(DataType type) { return bit_width(type) == 2 || bit_width(type) == 4; }

/// What `count` elements take in memory. Throws for an overflow.
std::int64_t bytes_for(DataType type, std::int64_t count);

inline bool is_float(DataType type) { return type_class(type) == TypeClass::Float; }
inline bool is_integer(DataType type) {
  return type_class(type) == TypeClass::Signed || type_class(type) == TypeClass::Unsigned;
}
/// An integer or a float.
inline bool is_number(DataType type) { return is_float(type) || is_integer(type); }

std::optional<DataType> data_type_named(std::string_view name);
/// Throws for a number that ONNX has not given to a type.
DataType data_type_numbered(std::int64_t number);
std::vector<std::string> data_type_names();

}  // namespace tercel

template <>
struct fmt::formatter<tercel::DataType> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(tercel::DataType type, format_context& context) {
    return fmt::format_to(context.out(), "{}", tercel::to_string(type));
  }
};
