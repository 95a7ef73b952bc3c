#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"
#include "profile/findings/suspects.h"
#include "profile/totals/sums.h"

namespace tercel {
namespace {

/// Starting the next task of a full queue takes a few microseconds too.
constexpr int64_t kShortestGapNs = 10'000;

bool is_between_iterations(const IdleGap& gap, const TaskTable& table) {
  const std::optional<uint32_t> before = table.tasks[gap.task_before].iteration;
  const std::optional<uint32_t> after = table.tasks[gap.task_after].iteration;
  return before && after && before != after;
}

/// Adds the device's gaps to `gaps` and to `found`, if they are a twentieth of its elapsed time.
void add_device_gaps(const DeviceTimeline& timeline, const TaskTable& table, std::vector<IdleGap>& gaps,
                     Finding& found) {
  const size_t first = gaps.size();
  int64_t idle = 0;
  int64_t between = 0;
  for (const IdleGap& gap : timeline.gaps) {
    if (gap.ns < kShortestGapNs) continue;
    gaps.push_back(gap);
    idle += gap.ns;
    if (is_between_iterations(gap, table)) between += gap.ns;
  }
  if (idle == 0 || idle < timeline.elapsed_ns / 20) return gaps.resize(first);
  add_ns(found.at_stake_ns, idle);
  if (found.evidence.size() == kMostCited) return;
  found.evidence.push_back(fmt::format(
      "{} ran nothing for {}, {} of its elapsed time, in {} of {} or more{}",
      timeline.device ? fmt::format("Device {}", *timeline.device) : "The device", nanoseconds_text(idle),
      share_text(idle, timeline.elapsed_ns), counted(static_cast<int64_t>(gaps.size() - first), "gap"),
      nanoseconds_text(kShortestGapNs),
      between > 0 ? fmt::format("; {} of that lies between iterations", nanoseconds_text(between)) : ""));
}

}  // namespace

void find_idle_gaps(const FindingContext& context, std::vector<Finding>& findings) {
  // Tasks of an unknown device could fill the gaps of any.
  if (context.timelines.size() > 1 && !context.timelines.front().device) return;
  const TaskTable& table = context.table;
  Finding found{.kind = "idle_gaps", .title = "The device waits between tasks"};
  found.next_step =
      "See in the host's trace what it does during the longest gaps. A few long ones point to data loading, "
      "copies, compilation or a synchronisation such as .item(). Many short ones mean that it cannot launch "
      "fast enough: use a larger batch, fused operators or graph mode.";
  std::vector<IdleGap> gaps;
  for (const DeviceTimeline& timeline : context.timelines) add_device_gaps(timeline, table, gaps, found);
  if (gaps.empty()) return;

  std::vector<IdleGap> longest(std::min(kMostCited, gaps.size()));
  std::partial_sort_copy(gaps.begin(), gaps.end(), longest.begin(), longest.end(),
                         [](const IdleGap& a, const IdleGap& b) { return a.ns > b.ns; });
  const auto name_of = [&](uint32_t task) { return evidence_text(table.texts[table.tasks[task].name]); };
  for (const IdleGap& gap : longest) {
    found.evidence.push_back(fmt::format("{} between {} and {}", nanoseconds_text(gap.ns),
                                         name_of(gap.task_before), name_of(gap.task_after)));
    found.operators.push_back(context.report.operator_of_task[gap.task_after]);
  }
  std::sort(found.operators.begin(), found.operators.end());
  found.operators.erase(std::unique(found.operators.begin(), found.operators.end()), found.operators.end());
  findings.push_back(std::move(found));
}

}  // namespace tercel
