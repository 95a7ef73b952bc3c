#include "formats/onnx_text/lexer.h"

#include <algorithm>
#include <utility>

#include "base/ascii.h"
#include "graph/model_limits.h"
#include "graph/source.h"

namespace tercel {
namespace {

bool starts_word(char c) { return is_ascii_letter(c) || c == '_'; }
bool continues_word(char c) { return starts_word(c) || is_ascii_digit(c); }
bool is_punctuation(char c) { return std::string_view(",()[]{}<>=:.?@").find(c) != std::string_view::npos; }

bool is_word_in_any_case(std::string_view text, std::string_view lower_case) {
  return std::equal(text.begin(), text.end(), lower_case.begin(), lower_case.end(),
                    [](char written, char letter) { return (written | 0x20) == letter; });
}

/// Finds where one token ends.
class TokenScanner {
 public:
  TokenScanner(std::string_view text, std::size_t from) : text_(text), at_(from) {}

  Token scan() {
    skip_space_and_comments();
    start_ = at_;
    const TokenKind kind = scan_kind();
    return {kind, scanned(), start_};
  }

 private:
  char look(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view scanned() const { return text_.substr(start_, at_ - start_); }

  bool skip(char c) {
    if (look() != c) return false;
    ++at_;
    return true;
  }
  bool skip_while(bool (*belongs)(char)) {
    const std::size_t from = at_;
    while (belongs(look())) ++at_;
    return at_ > from;
  }
  void skip_space_and_comments() {
    for (skip_while(is_ascii_space); look() == '#'; skip_while(is_ascii_space)) {
      while (at_ < text_.size() && look() != '\n' && look() != '\r') ++at_;
    }
  }
  bool at_digits() const { return is_ascii_digit(look(look() == '.' ? 1 : 0)); }

  TokenKind scan_kind() {
    if (at_ == text_.size()) return TokenKind::End;
    if (at_digits()) return scan_number();
    if (skip('-') || skip('+')) return scan_after_sign();
    if (skip('"')) return scan_string();
    if (skip_while(continues_word)) return skip_nan_payload(scanned()) ? TokenKind::Float : TokenKind::Word;
    if (!is_punctuation(look())) fail_character();
    if (text_[at_++] == '=') skip('>');
    return TokenKind::Symbol;
  }

  TokenKind scan_after_sign() {
    if (at_digits()) return scan_number();
    skip_while(continues_word);
    const std::string_view word = scanned().substr(1);
    if (!is_float_word(word)) fail_syntax(start_, "expected a number right after '{}'", text_[start_]);
    skip_nan_payload(word);
    return TokenKind::Float;
  }

  /// The "(0x1)" of "nan(0x1)".
  bool skip_nan_payload(std::string_view word) {
    if (!is_word_in_any_case(word, "nan") || !text_.substr(at_).starts_with("(0x")) return false;
    skip('(');
    skip_while(continues_word);
    if (!skip(')')) fail_syntax(at_, "expected ')' to close the payload of the NaN");
    return true;
  }

  TokenKind scan_number() {
    skip_while(is_ascii_digit);
    const bool has_point = skip('.');
    skip_while(is_ascii_digit);
    const bool has_exponent = skip('e') || skip('E');
    if (has_exponent && !skip('-')) skip('+');
    const bool complete = !has_exponent || skip_while(is_ascii_digit);
    if (skip_while([](char c) { return continues_word(c) || c == '.'; }) || !complete) {
      fail_syntax(start_, "{} is not a number; a name that starts with a digit needs double quotes",
                  quoted_excerpt(scanned()));
    }
    return has_point || has_exponent ? TokenKind::Float : TokenKind::Integer;
  }

  TokenKind scan_string() {
    while (at_ < text_.size() && look() != '"') at_ += look() == '\\' ? 2 : 1;
    if (!skip('"') || ran_into_next_string()) {
      fail_syntax(start_, "unterminated string: expected a closing '\"'");
    }
    return TokenKind::String;
  }

  /// Strings may span lines, so one that was left open ends at the quote that was meant to open the next.
  bool ran_into_next_string() const {
    if (at_ == text_.size() || is_ascii_space(look()) || is_punctuation(look()) || look() == '#')
      return false;
    return scanned().find('\n') != std::string_view::npos;
  }

  [[noreturn]] void fail_character() {
    const auto byte = static_cast<unsigned char>(text_[at_++]);
    if (start_ == 0 && (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF"))) {
      fail_syntax(0, "the text is in UTF-16; save it as UTF-8");
    }
    if (byte == 0x1B) fail_syntax(start_, "unexpected terminal colour code; save the text without colours");
    const bool multibyte = byte >= 0xC2 && skip_while(is_utf8_continuation);
    if (!multibyte && (byte < ' ' || byte > '~')) {
      fail_syntax(start_, "unexpected byte 0x{:02X}; expected text in UTF-8", byte);
    }
    if (scanned() == "\xC2\xA0") fail_syntax(start_, "unexpected no-break space; use a plain space");
    fail_syntax(start_, "unexpected character {}; {}", quoted_excerpt(scanned()), advice_on_character());
  }

  std::string_view advice_on_character() const {
    if (scanned() == ";") return "commas separate the items of a list, and nodes need no separator";
    if (scanned() == "/" && (look() == '/' || look() == '*')) return "a comment starts with '#'";
    return "strings, and names with more than letters, digits and '_', go in plain double quotes";
  }

  std::string_view text_;
  std::size_t at_;
  std::size_t start_ = 0;
};

}  // namespace

bool Token::is_number() const {
  return kind == TokenKind::Integer || kind == TokenKind::Float || is_float_word(text);
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && starts_word(text.front()) && std::all_of(text.begin(), text.end(), continues_word);
}

bool is_float_word(std::string_view text) {
  return is_word_in_any_case(text, "inf") || is_word_in_any_case(text, "infinity") ||
         is_word_in_any_case(text, "nan");
}

void throw_syntax_error(std::size_t offset, fmt::string_view format, fmt::format_args args) {
  throw LocatedError(ErrorCode::InvalidModel, offset, fmt::vformat(format, args));
}

Token Lexer::scan(std::size_t from) const { return TokenScanner(text_, from).scan(); }

Token Lexer::take() { return std::exchange(current_, peek()); }

bool Lexer::accept(std::string_view symbol) {
  if (!at(symbol)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view symbol, std::string_view purpose) {
  if (!accept(symbol)) fail_expected(fmt::format("'{}' {}", symbol, purpose));
}

std::string Lexer::take_string(std::string_view what) {
  if (current_.kind != TokenKind::String) fail_expected(fmt::format("{} in double quotes", what));
  const std::string_view written = take().text;
  std::string value;
  for (std::size_t i = 1; i + 1 < written.size(); ++i) value += written[written[i] == '\\' ? ++i : i];
  return value;
}

std::string Lexer::take_name(std::string_view what) {
  if (!current_.is_name()) fail_expected(what);
  return current_.kind == TokenKind::Word ? std::string(take().text) : take_string(what);
}

void Lexer::fail_expected(std::string_view what) const {
  if (!at_end()) fail_syntax(offset(), "expected {}, but found {}", what, quoted_excerpt(current_.text));
  // The last line with something on it says more than the empty one after it.
  fail_syntax(text_.find_last_not_of(" \t\r\n") + 1, "expected {}, but the text ends", what);
}

void Lexer::read_list(std::string_view open, std::string_view close, std::string_view items,
                      FunctionRef<void()> read_item) {
  if (!accept(open)) fail_expected(fmt::format("'{}' before {}", open, items));
  if (accept(close)) return;
  do {
    read_item();
  } while (accept(","));
  if (!accept(close)) fail_expected(fmt::format("',' or '{}' in {}", close, items));
}

Lexer::Nesting::Nesting(Lexer& lexer) : lexer_(lexer) {
  if (lexer.depth_ == kDeepestNesting) {
    fail_syntax(lexer.offset(), "graphs and types are nested more than {} deep", kDeepestNesting);
  }
  ++lexer.depth_;
}

}  // namespace tercel
