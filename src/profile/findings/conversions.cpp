#include <fmt/format.h>

#include "profile/findings/suspects.h"
#include "profile/findings/tensor_list.h"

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

}  // namespace

void find_conversions(const FindingContext& context, std::vector<Finding>& findings) {
  const TextPool& texts = context.table.texts;
  const Suspects suspects(context, [&](const TaskRow& task) { return is_conversion_type(texts[task.type]); });
  if (!context.matters(suspects.at_stake_ns())) return;
  Finding found = suspects.finding(
      "conversions", "Time goes into converting types and layouts",
      context.table.run
          ? "Export the model in float32, and without permutes that undo each other. A Transpose next to a "
            "convolution is Tercel's own change to channels-last, which an input or output in that layout "
            "avoids."
          : "For Cast, keep neighbouring operators in one type, and feed inputs in it (atc: "
            "--input_fp16_nodes). "
            "For TransData, keep operators that share a private format together (PyTorch: "
            "torch.npu.config.allow_internal_format). For Transpose, store the tensor in the order that is "
            "read.",
      [&](const TaskRow& task) { return conversion_detail(task, texts); });
  std::string by_type;
  for (const auto& [type, total] : context.report.types) {
    if (!total.ns || !is_conversion_type(texts[type])) continue;
    by_type += fmt::format("{}{} {}", by_type.empty() ? ": " : ", ", texts[type], evidence_time(*total.ns));
  }
  found.evidence.front() += by_type;
  findings.push_back(std::move(found));
}

}  // namespace tercel
