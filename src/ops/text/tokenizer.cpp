// ONNX Runtime's Tokenizer, which skl2onnx writes for CountVectorizer and TfidfVectorizer.

#include <algorithm>

#include "base/memory_budget.h"
#include "base/unicode.h"
#include "ops/registry.h"
#include "ops/text/regex_parser.h"

namespace tercel {
namespace {

class Tokenizer final : public Operator {
 public:
  explicit Tokenizer(const NodeContext& node)
      : has_marks_(node.get_int("mark") != 0),
        padding_(node.get_string("pad_value")),
        shortest_(node.get_int("mincharnum")) {
    require(shortest_ > 0, "'mincharnum' must be positive, but is {}", shortest_);
    std::vector<std::string> patterns = node.get_strings("separators");
    finds_separators_ = !patterns.empty();
    const std::string token = node.get_string("tokenexp", "");
    require(finds_separators_ || !token.empty(), "'separators' or 'tokenexp' must be given");
    if (finds_separators_ ? patterns == std::vector<std::string>{""} : token == ".") {
      require(shortest_ == 1, "'mincharnum' must be 1 if each character is a token, but is {}", shortest_);
      finds_separators_ = false;
      patterns = {"(?s:.)"};
    } else if (!finds_separators_) {
      patterns = {token};
    }
    for (const std::string& pattern : patterns) patterns_.push_back(parse_regex(pattern));
  }

  void infer_types(InferContext& context) const override { context.require_type(0, {DataType::String}); }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    require(shape.size() == 1 || shape.size() == 2, "the input must have one axis or two, but has {}",
            shape.size());
    shape.push_back(context.data_dim());
    context.set_shape(0, std::move(shape));
  }

  bool makes_outputs() const override { return true; }

  void run(RunContext& context) const override {
    std::vector<Tokens> rows;
    for (const std::string& text : context.input(0).values<std::string>()) {
      require(characters_in(text) >= 0, "text {} is not UTF-8", rows.size());
      MemoryBudget::charge_for_the_run(text.size());
      rows.push_back({text});
    }
    for (const Regex& pattern : patterns_) {
      RegexMatcher matcher(pattern, context);
      for (Tokens& row : rows) {
        for (const std::string_view text : std::exchange(row, {})) add_tokens(text, matcher, row);
      }
    }
    int64_t width = 0;
    for (const Tokens& row : rows) width = std::max(width, std::ssize(row));
    const bool is_marked = has_marks_ && width > 0;
    Shape shape = context.input(0).shape();
    shape.push_back(width + (is_marked ? 2 : 0));
    auto out = context.allocate(0, DataType::String, shape).mutable_values<std::string>().begin();
    for (const Tokens& row : rows) {
      MemoryBudget::charge_for_the_run(padding_.size() * (width - row.size()));
      if (is_marked) *out++ = "\x02";
      out = std::copy(row.begin(), row.end(), out);
      if (is_marked) *out++ = "\x03";
      out = std::fill_n(out, width - std::ssize(row), padding_);
    }
  }

 private:
  using Tokens = std::vector<std::string_view>;

  /// -1 if it is not UTF-8.
  static int64_t characters_in(std::string_view text) {
    int64_t count = 0;
    for (; !text.empty(); ++count) {
      if (take_code_point(text) == kNotUtf8) return -1;
    }
    return count;
  }

  void add_tokens(std::string_view text, RegexMatcher& matcher, Tokens& tokens) const {
    const auto add = [&](size_t from, size_t to) {
      if (characters_in(text.substr(from, to - from)) < shortest_) return false;
      MemoryBudget::charge_for_the_run(sizeof(std::string_view));
      tokens.push_back(text.substr(from, to - from));
      return true;
    };
    size_t next = 0;
    while (const auto match = matcher.find(text, next)) {
      const auto [begin, end] = *match;
      const bool is_added = finds_separators_ ? add(next, begin) : add(begin, end);
      if (begin == text.size()) return;
      std::string_view rest = text.substr(begin);
      take_code_point(rest);
      next = (finds_separators_ ? end > begin : is_added) ? end : text.size() - rest.size();
    }
    if (finds_separators_) add(next, text.size());
  }

  bool has_marks_;
  std::string padding_;
  int64_t shortest_;
  /// Each separator in turn, or the one pattern of a token.
  std::vector<Regex> patterns_;
  bool finds_separators_ = false;
};

}  // namespace

void register_tokenizer(OpRegistry& registry) {
  registry.add<Tokenizer>("Tokenizer", {.domain = kMicrosoftDomain});
}

}  // namespace tercel
