#include <fmt/format.h>

#include "base/text.h"
#include "profile/findings/suspects.h"
#include "profile/tensor_list.h"

namespace tercel {
namespace {

bool is_conversion_type(std::string_view type) {
  return type == "Cast" || type == "TransData" || type == "TransDataRNN" || type == "Transpose" ||
         type == "TransposeD" || type == "ConfusionTransposeD";
}

/// "FLOAT to FLOAT16", "NCHW to NC1HWC0"
std::string conversion_detail(const TaskRow& task, const TextPool& texts) {
  for (const auto part : {&TensorTexts::types, &TensorTexts::formats, &TensorTexts::shapes}) {
    std::string_view inputs = texts[task.inputs.*part];
    std::string_view outputs = texts[task.outputs.*part];
    const std::string_view from = take_listed(inputs);
    const std::string_view to = take_listed(outputs);
    if (from.empty() || to.empty() || from == to) continue;
    return fmt::format("{} to {}", evidence_text(from), evidence_text(to));
  }
  return "";
}

std::string conversion_advice(const Suspects& suspects, const TaskTable& table) {
  struct Advice {
    std::string_view type;
    std::string_view for_ascend;
    std::string_view for_tercel;
  };
  constexpr Advice kAdvice[] = {
      {"Cast",
       "For Cast, keep neighbouring operators in one type, and feed inputs in it (atc: --input_fp16_nodes).",
       "For Cast, export the model in float32 throughout."},
      {"TransData",
       "For TransData, keep operators that share a private format together (PyTorch: "
       "torch.npu.config.allow_internal_format).",
       ""},
      {"Transpose", "For Transpose, store the tensor in the order that is read.",
       "For Transpose, store the tensor in the order that is read. One next to a convolution is Tercel's own "
       "change to channels-last, which an input or output in that layout avoids."}};
  std::vector<std::string> sentences;
  for (const Advice& advice : kAdvice) {
    if (suspects.any([&](const TaskRow& task) {
          return table.texts[task.type].find(advice.type) != std::string::npos;
        }))
      sentences.emplace_back(table.run ? advice.for_tercel : advice.for_ascend);
  }
  return join(sentences, " ");
}

}  // namespace

void find_conversions(const FindingContext& context, std::vector<Finding>& findings) {
  const TextPool& texts = context.table.texts;
  const Suspects suspects(context, [&](const TaskRow& task) { return is_conversion_type(texts[task.type]); });
  if (!context.matters(suspects.at_stake_ns())) return;
  Finding found = suspects.finding("conversions", "Time goes into converting types and layouts",
                                   conversion_advice(suspects, context.table),
                                   [&](const TaskRow& task) { return conversion_detail(task, texts); });
  std::string by_type;
  for (const auto& [type, total] : context.report.types) {
    if (!total.ns || !is_conversion_type(texts[type])) continue;
    by_type +=
        fmt::format("{}{} {}", by_type.empty() ? ": " : ", ", texts[type], nanoseconds_text(*total.ns));
  }
  found.evidence.front() += by_type;
  findings.push_back(std::move(found));
}

}  // namespace tercel
