#include "formats/onnx_text/numbers.h"

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <type_traits>

#include "tensor/data_type.h"

namespace tercel {
namespace {

template <class T>
struct FloatFields {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Bits kSign = Bits{1} << (sizeof(T) * 8 - 1);
  static constexpr Bits kFraction = (Bits{1} << (std::numeric_limits<T>::digits - 1)) - 1;
  static constexpr Bits kExponent = ~(kSign | kFraction);
  /// The fraction of a plain `nan`.
  static constexpr Bits kQuiet = kFraction / 2 + 1;
};

/// `from_chars` takes a minus sign, but no plus.
std::string_view without_plus(std::string_view number) { return number.substr(number.starts_with('+')); }

template <class T>
bool convert_digits(std::string_view digits, T& value, int base = 10) {
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, base);
  return error == std::errc() && end == last;
}

template <class T>
T read_integer_between(Lexer& lexer, T lowest, T highest) {
  if (lexer.current().kind != TokenKind::Integer) lexer.fail_expected("an integer");
  const Token token = lexer.take();
  T value = 0;
  if (!convert_digits(without_plus(token.text), value) || value < lowest || value > highest) {
    fail_syntax(token.offset, "the integer {} is out of range: expected {} to {}", quoted_excerpt(token.text),
                lowest, highest);
  }
  return value;
}

/// "inf", "-nan", "nan(0x1)"
template <class T>
T non_finite_value(const Token& token, std::string_view word) {
  using Layout = FloatFields<T>;
  typename Layout::Bits fraction = word.starts_with('n') || word.starts_with('N') ? Layout::kQuiet : 0;
  if (word.ends_with(')')) {
    word.remove_prefix(std::string_view("nan(0x").size());
    word.remove_suffix(1);
    if (!convert_digits(word, fraction, 16) || fraction == 0 || fraction > Layout::kFraction) {
      fail_syntax(token.offset, "expected a NaN payload from 0x1 to {:#x}", Layout::kFraction);
    }
  }
  return std::bit_cast<T>((token.text.starts_with('-') ? Layout::kSign : 0) | Layout::kExponent | fraction);
}

template <class T>
T read_real(Lexer& lexer) {
  if (!lexer.current().is_number()) lexer.fail_expected("a number");
  const Token token = lexer.take();
  const std::string_view number = without_plus(token.text);
  const std::string_view magnitude = number.substr(number.starts_with('-'));
  if (magnitude.front() > '9') return non_finite_value<T>(token, magnitude);
  T value = 0;
  // The lexer has checked the form, and only newer versions of fast_float report an overflow.
  static_cast<void>(fast_float::from_chars(number.data(), number.data() + number.size(), value));
  if (std::isinf(value)) {
    fail_syntax(token.offset, "the number {} is out of range for {}; write 'inf' for infinity",
                quoted_excerpt(token.text), data_type_of<T>);
  }
  return value;
}

template <class T>
std::string nan_literal(T value) {
  using Layout = FloatFields<T>;
  const auto fraction = std::bit_cast<typename Layout::Bits>(value) & Layout::kFraction;
  const std::string word = std::signbit(value) ? "-nan" : "nan";
  return fraction == Layout::kQuiet ? word : fmt::format("{}({:#x})", word, fraction);
}

/// Every digit of a subnormal number. `onnx.parser` takes one that needs rounding for an underflow, and
/// fails.
std::string exact_literal(double value) {
  constexpr int kMostDigits = 767;
  std::array<char, kMostDigits + 16> buffer{};
  char* const begin = buffer.data();
  std::string text(
      begin,
      std::to_chars(begin, begin + buffer.size(), value, std::chars_format::scientific, kMostDigits).ptr);
  const std::size_t exponent = text.find('e');
  const std::size_t zeros = text.find_last_not_of('0', exponent - 1) + 1;
  return text.erase(zeros, exponent - zeros);
}

template <class T>
std::string real_literal(T value) {
  if (std::isnan(value)) return nan_literal(value);
  if (std::fpclassify(value) == FP_SUBNORMAL) return exact_literal(value);
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".ei") == std::string::npos) text += ".0";
  return text;
}

}  // namespace

std::int64_t read_integer(Lexer& lexer, std::int64_t lowest, std::int64_t highest) {
  return read_integer_between(lexer, lowest, highest);
}

std::uint64_t read_uint64(Lexer& lexer) {
  return read_integer_between<std::uint64_t>(lexer, 0, std::numeric_limits<std::uint64_t>::max());
}

float read_float(Lexer& lexer) { return read_real<float>(lexer); }
double read_double(Lexer& lexer) { return read_real<double>(lexer); }

std::string float_literal(float value) { return real_literal(value); }
std::string float_literal(double value) { return real_literal(value); }

}  // namespace tercel
