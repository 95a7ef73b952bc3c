#include <unordered_set>

#include "base/unicode.h"
#include "ops/registry.h"

namespace tercel {
namespace {

enum class CaseChange { None, Lower, Upper };

std::string with_case(std::string_view text, CaseChange change) {
  if (change == CaseChange::None) return std::string(text);
  std::string changed;
  while (!text.empty()) {
    const char32_t code = take_code_point(text);
    require(code != kNotUtf8, "strings must be UTF-8, but one is not, at byte {}", changed.size());
    append_code_point(changed, change == CaseChange::Lower ? lower_case_of(code) : upper_case_of(code));
  }
  return changed;
}

/// Turkish and its relatives, and Lithuanian, treat the dot of "i" in their own ways.
void require_common_case_rules(const std::string& locale) {
  const std::string language = with_case(locale.substr(0, locale.find_first_of("_-.@")), CaseChange::Lower);
  for (const std::string_view special : {"tr", "az", "crh", "lt", "turkish", "lithuanian"}) {
    if (language == special) unsupported("the case rules of the locale '{}' are not supported", locale);
  }
}

class StringNormalizer final : public Operator {
 public:
  explicit StringNormalizer(const NodeContext& node)
      : change_(node.get_choice<CaseChange>("case_change_action", {"NONE", "LOWER", "UPPER"})),
        compared_as_(node.get_flag("is_case_sensitive") || !node.has("stopwords") ? CaseChange::None
                                                                                  : CaseChange::Lower) {
    const std::string locale = node.get_string("locale", "");
    if (change_ != CaseChange::None || compared_as_ != CaseChange::None) require_common_case_rules(locale);
    for (const std::string& word : node.get_strings("stopwords"))
      stop_words_.insert(with_case(word, compared_as_));
  }

  void infer_types(InferContext& context) const override { context.require_type(0, {DataType::String}); }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    if (shape.size() != 1 && (shape.size() != 2 || conflict(shape.front(), 1))) {
      reject("the input must have shape [C] or [1, C], but has {}", list_text(shape));
    }
    if (!stop_words_.empty()) shape.back() = context.data_dim();
    context.set_shape(0, std::move(shape));
  }

  bool makes_outputs() const override { return true; }

  void run(RunContext& context) const override {
    std::vector<std::string> kept;
    for (const std::string& word : context.input(0).values<std::string>()) {
      if (!stop_words_.contains(with_case(word, compared_as_))) kept.push_back(with_case(word, change_));
    }
    if (kept.empty() && !stop_words_.empty()) kept.emplace_back();
    Shape shape = context.input(0).shape();
    shape.back() = std::ssize(kept);
    context.set_output(0, Tensor(kept, std::move(shape)));
  }

 private:
  CaseChange change_;
  CaseChange compared_as_;
  std::unordered_set<std::string> stop_words_;
};

}  // namespace

void register_string_normalizer(OpRegistry& registry) {
  registry.add<StringNormalizer>("StringNormalizer", {.since = 10});
}

}  // namespace tercel
