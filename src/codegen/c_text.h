// Types, numbers and text, as C spells them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tercel/tensor.h"

namespace tercel {

/// "float", "int64_t"; "uint8_t" for bool. Throws `Unsupported` for a type that C99 lacks.
std::string_view c_type(DataType type);

/// The shortest digits that read back the same: "0.1f", "-INFINITY".
std::string c_float(float value);
std::string c_double(double value);
std::string c_integer(std::int64_t value);

/// An array's initialiser, "{...}", on lines of its own. An empty tensor gives one zero, as C has no empty
/// array.
std::string c_array(const Tensor& values);

/// A string literal of any bytes. It is one line of ASCII, and is safe inside a comment too.
std::string c_string(std::string_view text);
/// The same for a comment, where a long text is cut short.
std::string c_remark(std::string_view text);

/// `head`, the items with commas between them, and `tail`. Later lines start with `indent` spaces.
std::string c_list(std::string_view head, std::span<const std::string> items, std::string_view tail,
                   std::size_t indent);

}  // namespace tercel
