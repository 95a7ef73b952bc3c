#include "profile/ascend/uncounted_tasks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/function_ref.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/totals/ascend_names.h"
#include "profile/totals/sums.h"

namespace tercel {
namespace {

/// Removes the tasks from `first` on that `is_taken` picks, and returns them.
std::vector<TaskRow> take_tasks(TaskTable& table, std::size_t first,
                                FunctionRef<bool(const TaskRow&)> is_taken) {
  std::vector<TaskRow> taken;
  const auto take = [&](const TaskRow& task) {
    if (!is_taken(task)) return false;
    taken.push_back(task);
    return true;
  };
  const auto begin = table.tasks.begin() + static_cast<std::ptrdiff_t>(first);
  table.tasks.erase(std::remove_if(begin, table.tasks.end(), take), table.tasks.end());
  return taken;
}

/// "3 tasks of 1.20 ms"
std::string amount_of_tasks(const std::vector<TaskRow>& tasks) {
  std::optional<std::int64_t> ns;
  for (const TaskRow& task : tasks) add_ns(ns, task.duration_ns);
  return counted(std::ssize(tasks), "task") + (ns ? " of " + nanoseconds_text(*ns) : "");
}

/// The runtime has dozens of such types, as in "EVENT_WAIT" and "NOTIFY_RECORD_SQE".
bool is_control_type(std::string_view type) {
  constexpr std::array kWords{"EVENT",  "NOTIFY", "WAIT",         "RECORD",      "MODEL_",      "STREAM_",
                              "LABEL_", "PROFIL", "PLACE_HOLDER", "WRITE_VALUE", "MAINTENANCE", "CONDITION"};
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](const char* word) { return type.find(word) != std::string_view::npos; });
}

/// When the whole collectives of each device ran.
class CollectiveSpans {
 public:
  explicit CollectiveSpans(const TaskTable& table) {
    for (const TaskRow& task : table.communication) add(task);
    for (const TaskRow& task : table.tasks) {
      if (is_communication(task, table.texts) && !is_kernel_of_collective(task, table.texts)) add(task);
    }
    for (auto& [device, spans] : spans_) {
      std::sort(spans.begin(), spans.end());
      for (std::size_t i = 1; i < spans.size(); ++i)
        spans[i].second = std::max(spans[i].second, spans[i - 1].second);
    }
  }

  /// A collective that names no device may be that of any.
  bool overlap(const TaskRow& task) const {
    return overlap_on(captured_device(task), task) || overlap_on({task.capture, std::nullopt}, task);
  }

 private:
  using Span = std::pair<std::int64_t, std::int64_t>;

  /// Its first and last nanosecond. A task without a start may have run at any time.
  static Span span_of(const TaskRow& task) {
    if (!task.start_ns) return {0, kLongestNs};
    return {*task.start_ns, *task.start_ns + std::max<std::int64_t>(task.duration_ns.value_or(0) - 1, 0)};
  }

  void add(const TaskRow& task) { spans_[captured_device(task)].push_back(span_of(task)); }

  bool overlap_on(const CapturedDevice& device, const TaskRow& task) const {
    const auto found = spans_.find(device);
    if (found == spans_.end()) return false;
    const std::vector<Span>& spans = found->second;
    const Span span = span_of(task);
    const auto later = std::upper_bound(spans.begin(), spans.end(), Span(span.second, kLongestNs));
    return later != spans.begin() && std::prev(later)->second >= span.first;
  }

  /// By start. Each ends where the last of those up to it does.
  std::map<CapturedDevice, std::vector<Span>> spans_;
};

}  // namespace

void drop_control_tasks(TaskTable& table, std::size_t first, std::string_view file) {
  const std::vector<TaskRow> dropped =
      take_tasks(table, first, [&](const TaskRow& task) { return is_control_type(table.texts[task.core]); });
  if (dropped.empty()) return;
  table.warnings.push_back(
      fmt::format("{}: the totals leave out waits, events and markers: {}", file, amount_of_tasks(dropped)));
}

void set_aside_non_operators(TaskTable& table, std::size_t first, std::string_view file) {
  const std::vector<TaskRow> taken = take_tasks(table, first, [&](const TaskRow& task) {
    const std::string_view type = table.texts[task.core];
    // Older versions spell the same type "HCCL". A kernel on the vector cores does a whole collective.
    if (type == "COMMUNICATION" || type == "HCCL") return !table.texts[task.name].ends_with("AivKernel");
    return type == "WRITE_BACK" || type == "INVALID" || type == "HCCL_AI_CPU";
  });
  if (taken.empty()) return;
  table.uncounted.insert(table.uncounted.end(), taken.begin(), taken.end());
  table.warnings.push_back(fmt::format(
      "{}: as msprof does, the totals leave out parts of collectives, write-backs and invalid tasks: {}",
      file, amount_of_tasks(taken)));
}

void set_aside_kernels_of_collectives(TaskTable& table) {
  // Rows of sums are no tasks, and must stay in step with `totals`.
  if (!table.totals.empty()) return;
  const CollectiveSpans collectives(table);
  const std::vector<TaskRow> taken = take_tasks(table, 0, [&](const TaskRow& task) {
    return is_kernel_of_collective(task, table.texts) && collectives.overlap(task);
  });
  if (taken.empty()) return;
  table.uncounted.insert(table.uncounted.end(), taken.begin(), taken.end());
  table.warnings.push_back(
      fmt::format("the totals leave out the kernels of collectives that have a row of their own: {}",
                  amount_of_tasks(taken)));
}

}  // namespace tercel
