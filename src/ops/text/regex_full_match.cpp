#include "ops/registry.h"
#include "ops/text/regex_parser.h"

namespace tercel {
namespace {

class RegexFullMatch final : public Operator {
 public:
  explicit RegexFullMatch(const NodeContext& node) : regex_(parse_regex(node.get_string("pattern", ""))) {}

  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::String});
    context.set_type(0, DataType::Bool);
  }

  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  void run(RunContext& context) const override {
    RegexMatcher matcher(regex_, context);
    const std::span<const std::string> texts = context.input(0).values<std::string>();
    const std::span<bool> y = context.write<bool>(0);
    for (size_t i = 0; i < y.size(); ++i) y[i] = matcher.matches_whole(texts[i]);
  }

 private:
  Regex regex_;
};

}  // namespace

void register_regex_full_match(OpRegistry& registry) {
  registry.add<RegexFullMatch>("RegexFullMatch", {.since = 20});
}

}  // namespace tercel
