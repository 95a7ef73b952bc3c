#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/excerpt.h"
#include "base/function_ref.h"

namespace tercel {

/// `inf` and `nan` are words, since they may be names too. With a sign or a payload they are floats.
enum class TokenKind { End, Word, Integer, Float, String, Symbol };

struct Token {
  TokenKind kind = TokenKind::End;
  /// As written, with any quotes.
  std::string_view text;
  std::size_t offset = 0;

  bool is(std::string_view symbol_or_word) const { return text == symbol_or_word; }
  bool is_name() const { return kind == TokenKind::Word || kind == TokenKind::String; }
  bool is_number() const;
};

/// Whether `text` can stand as a name without quotes.
bool is_plain_word(std::string_view text);
/// "inf", "infinity" or "nan", in any case.
bool is_float_word(std::string_view text);

[[noreturn]] void throw_syntax_error(std::size_t offset, fmt::string_view format, fmt::format_args args);

/// Throws a `LocatedError`.
template <class... Args>
[[noreturn]] void fail_syntax(std::size_t offset, fmt::format_string<const Args&...> format,
                              const Args&... args) {
  throw_syntax_error(offset, format_text(format), fmt::make_format_args(args...));
}

/// A cursor over the tokens of a text, which must outlive it.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text), current_(scan(0)) {}

  const Token& current() const { return current_; }
  std::size_t offset() const { return current_.offset; }
  bool at(std::string_view symbol) const { return current_.is(symbol); }
  bool at_end() const { return current_.kind == TokenKind::End; }
  /// The token after the current one.
  Token peek() const { return scan(current_.offset + current_.text.size()); }

  Token take();
  /// Takes `symbol` if it is next.
  bool accept(std::string_view symbol);

  /// In these, `what` completes "expected ...", and `purpose` completes "expected ')' ...".
  void expect(std::string_view symbol, std::string_view purpose);
  std::string take_string(std::string_view what);
  /// A word or a string.
  std::string take_name(std::string_view what);
  [[noreturn]] void fail_expected(std::string_view what) const;

  /// Reads `open`, any number of items with commas between them, and `close`. `items` names them in errors.
  void read_list(std::string_view open, std::string_view close, std::string_view items,
                 FunctionRef<void()> read_item);

  /// Counts a level of recursion for as long as it lives, and refuses more than the stack should bear.
  class Nesting {
   public:
    explicit Nesting(Lexer& lexer);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

 private:
  Token scan(std::size_t from) const;

  std::string_view text_;
  Token current_;
  int depth_ = 0;
};

}  // namespace tercel
