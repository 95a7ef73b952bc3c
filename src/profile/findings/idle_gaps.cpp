#include <fmt/format.h>

#include <algorithm>
#include <map>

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
      "{} ran no operator for {}, {} of its elapsed time, in {} of {} or more{}",
      timeline.device == CapturedDevice() ? "The device"
                                          : evidence_text(device_name(timeline.device, table.texts)),
      nanoseconds_text(idle), share_text(idle, timeline.elapsed_ns),
      counted(static_cast<int64_t>(gaps.size() - first), "gap"), nanoseconds_text(kShortestGapNs),
      between > 0 ? fmt::format("; {} of that lies between iterations", nanoseconds_text(between)) : ""));
}

/// Tasks of an unknown device could fill the gaps of any other in their capture.
bool has_unplaced_tasks(std::span<const DeviceTimeline> timelines) {
  const auto is_followed_by_a_device = [](const DeviceTimeline& a, const DeviceTimeline& b) {
    return !a.device.number && a.device.capture == b.device.capture;
  };
  return std::adjacent_find(timelines.begin(), timelines.end(), is_followed_by_a_device) != timelines.end();
}

/// To the microsecond, which three digits would not be.
std::string moment_text(int64_t ns) {
  const int64_t us = ns / 1000;
  return us < 1000 ? fmt::format("{} us", us) : fmt::format("{}.{:03} ms", us / 1000, us % 1000);
}

void cite_gaps(const FindingContext& context, std::span<const IdleGap> longest, Finding& found) {
  const TaskTable& table = context.table;
  int64_t origin = kLongestNs;
  for (const DeviceTimeline& timeline : context.timelines) origin = std::min(origin, timeline.start_ns);
  const auto name_of = [&](uint32_t task) { return evidence_text(table.texts[table.tasks[task].name]); };
  std::map<uint32_t, uint32_t> task_of_operator;
  for (const IdleGap& gap : longest) {
    found.evidence.push_back(fmt::format("{} between {} and {}, starting at {}", nanoseconds_text(gap.ns),
                                         name_of(gap.task_before), name_of(gap.task_after),
                                         moment_text(gap.start_ns - origin)));
    found.gaps.push_back({table.tasks[gap.task_after].device, gap.start_ns - origin, gap.ns, gap.task_after});
    task_of_operator.emplace(context.report.operator_of_task[gap.task_after], gap.task_after);
  }
  for (const auto& [row, task] : task_of_operator) {
    found.operators.push_back(row);
    found.worst_tasks.push_back(task);
  }
}

}  // namespace

void find_idle_gaps(const FindingContext& context, std::vector<Finding>& findings) {
  if (has_unplaced_tasks(context.timelines)) return;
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
  cite_gaps(context, longest, found);
  findings.push_back(std::move(found));
}

}  // namespace tercel
