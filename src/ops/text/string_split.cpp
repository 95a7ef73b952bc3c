#include "base/memory_budget.h"
#include "base/unicode.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// Removes and returns the longest start of `text` that is all white space, or that has none.
std::string_view take_run(std::string_view& text, bool of_space) {
  const std::string_view whole = text;
  for (std::string_view ahead = text; !ahead.empty() && is_white_space(take_code_point(ahead)) == of_space;) {
    text = ahead;
  }
  return whole.substr(0, whole.size() - text.size());
}

class StringSplit final : public Operator {
 public:
  explicit StringSplit(const NodeContext& node)
      : delimiter_(node.get_string("delimiter", "")), most_splits_(node.get_int("maxsplit", -1)) {}

  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::String});
    context.set_type(1, DataType::Int64);
  }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    context.set_shape(1, shape);
    shape.push_back(context.data_dim());
    context.set_shape(0, std::move(shape));
  }

  bool makes_outputs() const override { return true; }

  void run(RunContext& context) const override {
    std::vector<Parts> rows;
    int64_t width = 0;
    for (const std::string& text : context.input(0).values<std::string>()) {
      rows.push_back(delimiter_.empty() ? split_at_space(text) : split_at_delimiter(text));
      MemoryBudget::charge_for_the_run(text.size());
      width = std::max<int64_t>(width, std::ssize(rows.back()));
    }
    Shape shape = context.input(0).shape();
    const std::span<int64_t> counts = context.allocate(1, DataType::Int64, shape).mutable_values<int64_t>();
    shape.push_back(width);
    const auto parts = context.allocate(0, DataType::String, shape).mutable_values<std::string>();
    for (int64_t row = 0; row < std::ssize(rows); ++row) {
      counts[row] = std::ssize(rows[row]);
      std::copy(rows[row].begin(), rows[row].end(), parts.begin() + row * width);
    }
  }

 private:
  using Parts = std::vector<std::string_view>;

  static void add_part(Parts& parts, std::string_view part) {
    MemoryBudget::charge_for_the_run(sizeof(Parts::value_type));
    parts.push_back(part);
  }

  Parts split_at_delimiter(std::string_view text) const {
    Parts parts;
    while (std::ssize(parts) != most_splits_) {
      const size_t end = text.find(delimiter_);
      if (end == std::string_view::npos) break;
      add_part(parts, text.substr(0, end));
      text.remove_prefix(end + delimiter_.size());
    }
    parts.push_back(text);
    return parts;
  }

  Parts split_at_space(std::string_view text) const {
    Parts parts;
    for (take_run(text, /*of_space=*/true); !text.empty(); take_run(text, /*of_space=*/true)) {
      const std::string_view word = take_run(text, /*of_space=*/false);
      if (most_splits_ < 0 || std::ssize(parts) <= most_splits_) {
        add_part(parts, word);
      } else {
        parts.back() = {parts.back().data(), word.data() + word.size()};
      }
    }
    return parts;
  }

  std::string delimiter_;
  /// Negative for no limit.
  int64_t most_splits_;
};

}  // namespace

void register_string_split(OpRegistry& registry) {
  registry.add<StringSplit>("StringSplit", {.since = 20, .outputs = {2}});
}

}  // namespace tercel
