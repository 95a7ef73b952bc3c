#include "profile/totals/ascend_names.h"

#include <algorithm>

namespace tercel {

bool has_eager_kernels(const TaskTable& table) {
  return std::any_of(table.tasks.begin(), table.tasks.end(),
                     [&](const TaskRow& task) { return table.texts[task.name].starts_with("aclnn"); });
}

bool is_kernel_of_collective(const TaskRow& task, const TextPool& texts) {
  const std::string_view name = texts[task.name];
  return name.ends_with("AivKernel") || name.ends_with("AicpuKernel") || texts[task.core] == "HCCL_AI_CPU";
}

bool is_communication(const TaskRow& task, const TextPool& texts) {
  const std::string_view core = texts[task.core];
  return core == "HCCL" || core == "COMMUNICATION" || texts[task.name].starts_with("hcom_") ||
         is_kernel_of_collective(task, texts);
}

std::size_t numbered_length(std::string_view text, std::string_view word) {
  if (!text.starts_with(word)) return 0;
  const std::size_t end = std::min(text.find_first_not_of("0123456789", word.size()), text.size());
  return end > word.size() ? end : 0;
}

std::size_t inserted_length(std::string_view text) {
  if (!text.starts_with("trans_")) return 0;
  for (const char* word : {"trans_TransData_", "trans_Cast_", "trans_Transpose_", "trans_TransposeD_"}) {
    if (const std::size_t length = numbered_length(text, word)) return length;
  }
  return 0;
}

}  // namespace tercel
