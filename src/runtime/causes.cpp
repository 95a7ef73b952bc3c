#include "runtime/causes.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/scope.h"

namespace tercel {
namespace {

/// True for a name of one dimension that `--dim` takes without quotes.
bool is_pinnable_name(std::string_view name) {
  const auto is_plain = [](char c) { return is_ascii_letter_or_digit(c) || c == '_' || c == '.'; };
  return !is_placeholder_name(name) && std::all_of(name.begin(), name.end(), is_plain);
}

std::string listed_with(std::span<const std::string> items, std::string_view last_separator) {
  if (items.size() < 2) return join(items);
  return fmt::format("{}{}{}", join(items.first(items.size() - 1)), last_separator, items.back());
}

}  // namespace

CauseSummary explain_cause(const Cause& cause, const Analysis& analysis) {
  if (cause.kind == Cause::Kind::Data) return {describe(cause)};
  if (is_pinnable_name(cause.dimension)) {
    return {fmt::format("the input dimension '{}'", cause.dimension),
            fmt::format("--dim {}=N", cause.dimension)};
  }
  const ValueInfo& input = analysis.facts.at(cause.subject);
  if (input.kind != TypeKind::Tensor || input.optional) {
    return {fmt::format("input '{}', which is {}", cause.subject, describe(input))};
  }
  std::vector<std::string> sizes;
  for (const Dim& dim : input.shape.value_or(Dims())) sizes.push_back(dim.known() ? dim.to_string() : "N");
  return {describe(cause),
          fmt::format("--shape {}={}", cause.subject, input.shape ? join(sizes, ",") : "N,...")};
}

std::string causes_text(const Causes& causes, const Analysis& analysis) {
  std::vector<std::string> dimensions;
  std::vector<std::string> inputs;
  std::vector<std::string> data;
  for (const Cause& cause : causes) {
    const bool is_data = cause.kind == Cause::Kind::Data;
    const bool is_named = !is_data && is_pinnable_name(cause.dimension);
    std::vector<std::string>& texts = is_named ? dimensions : is_data ? data : inputs;
    std::string text = is_named ? fmt::format("'{}'", cause.dimension) : explain_cause(cause, analysis).text;
    if (std::find(texts.begin(), texts.end(), text) == texts.end()) texts.push_back(std::move(text));
  }
  if (!dimensions.empty()) {
    inputs.insert(inputs.begin(), fmt::format("the input dimension{} {}", dimensions.size() == 1 ? "" : "s",
                                              listed_with(dimensions, " and ")));
  }
  inputs.insert(inputs.end(), data.begin(), data.end());
  return listed_with(inputs, ", and ");
}

std::string dynamic_cause_of(const Node& node, const Analysis& analysis) {
  Causes causes;
  const ValueInfo* open = nullptr;
  for (const std::vector<std::string>& names : {used_values(node), node.outputs}) {
    for (const std::string& name : names) {
      if (name.empty() || static_shape(analysis.facts.at(name))) continue;
      open = &analysis.facts.at(name);
      merge_causes(causes, shape_causes(*open));
    }
  }
  if (open && causes.empty()) return fmt::format("a value of type {}", describe(*open));
  return causes_text(causes, analysis);
}

}  // namespace tercel
