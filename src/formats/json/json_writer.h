#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "tercel/tensor.h"

namespace tercel {

/// Takes a text piece by piece.
using TextSink = std::function<void(std::string_view)>;

/// `thousandths` / 1000 with all its digits, and at least one after the point: "12.05", "3.0".
std::string decimal_text(std::int64_t thousandths);

/// `bytes` with U+FFFD for what is not UTF-8.
std::string valid_utf8(std::string_view bytes);

/// Writes JSON as it goes, so that a large result needs no tree in memory.
///
/// All of it is ASCII. Bytes that are not UTF-8 become U+FFFD, and the numbers that JSON lacks become the
/// strings "NaN", "Infinity" and "-Infinity".
class JsonWriter {
 public:
  enum class Layout {
    /// A line, with a space after each comma and colon.
    Line,
    /// For a script element of a page: no white space, and no '<' that could end the element.
    Script,
  };

  /// The sink gets large pieces, and has all of the text once the outermost value is complete.
  explicit JsonWriter(TextSink sink, Layout layout = Layout::Line)
      : sink_(std::move(sink)), layout_(layout) {}

  /// `content` writes the members or the items.
  void object(FunctionRef<void()> content) { nest("{", content, "}"); }
  void array(FunctionRef<void()> content) { nest("[", content, "]"); }

  /// Names the next value.
  JsonWriter& key(std::string_view name);

  void string(std::string_view text);
  void integer(std::int64_t value);
  void unsigned_integer(std::uint64_t value);
  void number(double value);
  /// Exactly `thousandths` / 1000, which is how nanoseconds become microseconds.
  void decimal(std::int64_t thousandths);
  void boolean(bool value);
  void null();
  /// With the shortest digits that read back the same. A complex number is a pair.
  void element(const Tensor& tensor, std::int64_t position);

  /// An array with what `write` makes of each item.
  template <class Items, class Write>
  void list(const Items& items, const Write& write) {
    array([&] {
      for (const auto& item : items) write(item);
    });
  }
  /// The same, where `write` gives the members of an object.
  template <class Items, class Write>
  void objects(const Items& items, const Write& write) {
    list(items, [&](const auto& item) { object([&] { write(item); }); });
  }

  /// The members "type" and "shape".
  void layout(const Tensor& tensor);

 private:
  void nest(std::string_view opening, FunctionRef<void()> content, std::string_view closing);
  void token(std::string_view text);
  void number_token(const std::string& digits);
  void begin_value();
  void end_value();
  void append_quoted(std::string_view text);

  TextSink sink_;
  Layout layout_;
  std::string buffer_;
  int depth_ = 0;
  bool needs_comma_ = false;
};

}  // namespace tercel
