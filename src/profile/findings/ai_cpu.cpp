#include <fmt/format.h>

#include "profile/findings/suspects.h"
#include "profile/totals/ascend_names.h"

namespace tercel {
namespace {

/// GetNext only waits for data, and has no other home.
bool fell_back_to_ai_cpu(const TaskRow& task, const TextPool& texts) {
  const std::string_view core = texts[task.core];
  if (core != "AI_CPU" && core != "AICPU") return false;
  return texts[task.type] != "GetNext" && !is_communication(task, texts);
}

std::string fall_back_detail(const TaskRow& task, const TextPool& texts) {
  std::string detail = evidence_text(texts[task.type]);
  const std::string_view from = texts[task.inputs.types];
  const std::string_view to = texts[task.outputs.types];
  if (!from.empty()) detail += fmt::format("{}of {}", detail.empty() ? "" : " ", evidence_text(from));
  if (!from.empty() && !to.empty()) detail += " to " + evidence_text(to);
  return detail;
}

}  // namespace

void find_ai_cpu(const FindingContext& context, std::vector<Finding>& findings) {
  const TextPool& texts = context.table.texts;
  const Suspects suspects(context, [&](const TaskRow& task) { return fell_back_to_ai_cpu(task, texts); });
  if (suspects.empty()) return;
  findings.push_back(suspects.finding(
      "ai_cpu", "Operators fall back to the AI CPU",
      "The AI cores have no kernel for these operators with these types. Use FLOAT in place of DOUBLE, and "
      "INT32 in place of INT64 or UINT64. Rewrite Index, IndexPut and NonZero with Gather, masks or Where. A "
      "newer CANN may have the kernel.",
      [&](const TaskRow& task) { return fall_back_detail(task, texts); }));
}

}  // namespace tercel
