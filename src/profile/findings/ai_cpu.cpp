#include <fmt/format.h>

#include "profile/findings/suspects.h"
#include "profile/tensor_list.h"
#include "profile/totals/ascend_names.h"

namespace tercel {
namespace {

/// GetNext only waits for data, and has no other home.
bool fell_back_to_ai_cpu(const TaskRow& task, const TextPool& texts) {
  const std::string_view core = texts[task.core];
  if (core != "AI_CPU" && core != "AICPU") return false;
  return texts[task.type] != "GetNext" && !is_communication(task, texts);
}

std::string fall_back_advice(const Suspects& suspects, const TextPool& texts) {
  constexpr std::pair<std::string_view, std::string_view> kNarrower[] = {
      {"DOUBLE", "FLOAT"}, {"INT64", "INT32"}, {"UINT64", "INT32"}};
  constexpr std::pair<std::string_view, std::string_view> kRewrites[] = {{"Index", "Gather"},
                                                                         {"IndexPut", "a mask or Scatter"},
                                                                         {"IndexPutV2", "a mask or Scatter"},
                                                                         {"NonZero", "a mask"}};
  std::string advice = "This mostly means that the AI cores have no kernel for an operator with those types.";
  for (const auto& types : kNarrower) {
    const auto has_type = [&](const TaskRow& task) {
      return is_listed(types.first, texts[task.inputs.types]) ||
             is_listed(types.first, texts[task.outputs.types]);
    };
    if (suspects.any(has_type)) advice += fmt::format(" Try {} in place of {}.", types.second, types.first);
  }
  for (const auto& rewrite : kRewrites) {
    if (suspects.any([&](const TaskRow& task) { return texts[task.type] == rewrite.first; }))
      advice += fmt::format(" Rewrite {} with {}.", rewrite.first, rewrite.second);
  }
  return advice + " A newer CANN may have the kernel.";
}

}  // namespace

void find_ai_cpu(const FindingContext& context, std::vector<Finding>& findings) {
  const TextPool& texts = context.table.texts;
  const Suspects suspects(context, [&](const TaskRow& task) { return fell_back_to_ai_cpu(task, texts); });
  if (suspects.empty()) return;
  findings.push_back(suspects.finding("ai_cpu", "Operators fall back to the AI CPU",
                                      fall_back_advice(suspects, texts),
                                      [&](const TaskRow& task) { return evidence_types(task, texts); }));
}

}  // namespace tercel
