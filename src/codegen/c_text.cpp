#include "codegen/c_text.h"

#include <cmath>
#include <vector>

#include "base/error.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

template <class Real>
std::string c_real(Real value, std::string_view suffix) {
  if (!std::isfinite(value)) {
    return fmt::format("{}{}", std::signbit(value) ? "-" : "", std::isnan(value) ? "NAN" : "INFINITY");
  }
  const std::string digits = fmt::format("{}", value);
  return fmt::format("{}{}{}", digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "", suffix);
}

std::vector<std::string> c_elements(const Tensor& values) {
  std::vector<std::string> items;
  if (values.type() == DataType::Float32) {
    for (const float value : to_vector<float>(values)) items.push_back(c_float(value));
  } else if (values.type() == DataType::Float64) {
    for (const double value : to_vector<double>(values)) items.push_back(c_double(value));
  } else if (values.type() == DataType::UInt64) {
    for (const uint64_t value : to_vector<uint64_t>(values)) items.push_back(fmt::format("{}u", value));
  } else {
    for (const int64_t value : to_vector<int64_t>(values)) items.push_back(c_integer(value));
  }
  return items;
}

}  // namespace

std::string_view c_type(DataType type) {
  switch (type) {
    case DataType::Float32: return "float";
    case DataType::Float64: return "double";
    case DataType::Int8: return "int8_t";
    case DataType::Int16: return "int16_t";
    case DataType::Int32: return "int32_t";
    case DataType::Int64: return "int64_t";
    case DataType::Bool:
    case DataType::UInt8: return "uint8_t";
    case DataType::UInt16: return "uint16_t";
    case DataType::UInt32: return "uint32_t";
    case DataType::UInt64: return "uint64_t";
    default: fail(ErrorCode::Unsupported, "{} tensors cannot be compiled to C", type);
  }
}

std::string c_float(float value) { return c_real(value, "f"); }

std::string c_double(double value) { return c_real(value, ""); }

std::string c_integer(int64_t value) {
  // C reads a minus sign and then a number, which here would be too large.
  return value == INT64_MIN ? fmt::format("({} - 1)", value + 1) : std::to_string(value);
}

std::string c_array(const Tensor& values) {
  return values.size() == 0 ? "{0}" : "{\n" + c_list("    ", c_elements(values), "}", 4);
}

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const char before = literal.back();
    const bool marks_comment = (before == '*' && c == '/') || (before == '/' && c == '*');
    if (c == '"' || c == '\\' || (c == '?' && before == '?')) {
      literal += {'\\', c};
    } else if (c < ' ' || c > '~' || marks_comment) {
      // Unlike a hexadecimal escape, an octal one cannot swallow the digit after it.
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string c_remark(std::string_view text) {
  constexpr size_t kLongest = 64;
  return c_string(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

std::string c_list(std::string_view head, std::span<const std::string> items, std::string_view tail,
                   size_t indent) {
  constexpr size_t kColumns = 106;
  std::string text(head);
  size_t line_start = 0;
  for (const std::string& item : items) {
    if (&item != items.data()) {
      const bool fits = text.size() - line_start + item.size() < kColumns;
      text += fits ? ", " : ",\n";
      if (!fits) {
        line_start = text.size();
        text.append(indent, ' ');
      }
    }
    text += item;
  }
  return text.append(tail);
}

}  // namespace tercel
