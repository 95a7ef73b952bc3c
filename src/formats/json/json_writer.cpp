#include "formats/json/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

std::string escaped_as_json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string decimal_text(std::int64_t thousandths) {
  std::string text = std::to_string(thousandths);
  const std::size_t sign = thousandths < 0 ? 1 : 0;
  if (text.size() < sign + 4) text.insert(sign, sign + 4 - text.size(), '0');
  text.insert(text.size() - 3, 1, '.');
  for (int dropped = 0; dropped < 2 && text.back() == '0'; ++dropped) text.pop_back();
  return text;
}

std::string valid_utf8(std::string_view bytes) {
  if (std::all_of(bytes.begin(), bytes.end(), [](unsigned char c) { return c < 0x80; }))
    return std::string(bytes);
  return nlohmann::json::parse(escaped_as_json(bytes)).get<std::string>();
}

JsonWriter& JsonWriter::key(std::string_view name) {
  begin_value();
  append_quoted(name);
  buffer_ += layout_ == Layout::Line ? ": " : ":";
  needs_comma_ = false;
  return *this;
}

void JsonWriter::string(std::string_view text) {
  begin_value();
  append_quoted(text);
  end_value();
}

void JsonWriter::integer(std::int64_t value) {
  const fmt::format_int digits(value);
  token({digits.data(), digits.size()});
}

void JsonWriter::unsigned_integer(std::uint64_t value) { token(fmt::to_string(value)); }

void JsonWriter::number(double value) { number_token(fmt::format("{}", value)); }
void JsonWriter::decimal(std::int64_t thousandths) { token(decimal_text(thousandths)); }
void JsonWriter::boolean(bool value) { token(value ? "true" : "false"); }
void JsonWriter::null() { token("null"); }

void JsonWriter::element(const Tensor& tensor, std::int64_t position) {
  const auto pair = [&](std::complex<double> value) {
    list(std::array{value.real(), value.imag()}, [&](double part) { number(part); });
  };
  switch (tensor.type()) {
    case DataType::String: return string(tensor.values<std::string>()[position]);
    case DataType::Complex64: return pair(tensor.values<std::complex<float>>()[position]);
    case DataType::Complex128: return pair(tensor.values<std::complex<double>>()[position]);
    default: return number_token(element_text(tensor, position));
  }
}

void JsonWriter::layout(const Tensor& tensor) {
  key("type").string(fmt::format("tensor({})", tensor.type()));
  key("shape").list(tensor.shape(), [&](std::int64_t size) { integer(size); });
}

void JsonWriter::nest(std::string_view opening, FunctionRef<void()> content, std::string_view closing) {
  begin_value();
  buffer_ += opening;
  needs_comma_ = false;
  ++depth_;
  content();
  --depth_;
  buffer_ += closing;
  end_value();
}

void JsonWriter::token(std::string_view text) {
  begin_value();
  buffer_ += text;
  end_value();
}

void JsonWriter::number_token(const std::string& digits) {
  if (digits.ends_with("nan")) return token(R"("NaN")");
  if (digits.ends_with("inf")) return token(digits.starts_with('-') ? R"("-Infinity")" : R"("Infinity")");
  token(digits);
}

void JsonWriter::begin_value() {
  if (needs_comma_) buffer_ += layout_ == Layout::Line ? ", " : ",";
}

void JsonWriter::end_value() {
  constexpr std::size_t kPiece = 1U << 16U;
  needs_comma_ = depth_ > 0;
  if (depth_ == 0 && layout_ == Layout::Line) buffer_ += '\n';
  if (depth_ > 0 && buffer_.size() < kPiece) return;
  sink_(buffer_);
  buffer_.clear();
}

void JsonWriter::append_quoted(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) {
    buffer_.append(1, '"').append(text).append(1, '"');
    return;
  }
  for (const char c : escaped_as_json(text)) {
    if (c == '<' && layout_ == Layout::Script) {
      buffer_ += "\\u003c";
    } else {
      buffer_ += c;
    }
  }
}

}  // namespace tercel
