#include "profile/totals/timeline.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/arithmetic.h"

namespace tercel {
namespace {

struct BusySpan {
  int64_t start = 0;
  int64_t end = 0;
  uint32_t task = 0;
};

using SpansByDevice = std::map<std::optional<uint32_t>, std::vector<BusySpan>>;

SpansByDevice spans_by_device(const std::vector<TaskRow>& tasks) {
  SpansByDevice by_device;
  for (uint32_t i = 0; i < tasks.size(); ++i) {
    const TaskRow& task = tasks[i];
    if (!task.start_ns || !task.duration_ns) continue;
    by_device[task.device].push_back({*task.start_ns, *task.start_ns + *task.duration_ns, i});
  }
  return by_device;
}

void sort_spans(std::vector<BusySpan>& spans) {
  const auto earlier = [](const BusySpan& a, const BusySpan& b) { return a.start < b.start; };
  if (!std::is_sorted(spans.begin(), spans.end(), earlier)) std::sort(spans.begin(), spans.end(), earlier);
}

/// The time from `start` to `end` that none of `spans` covers. Drops those that are over by then.
int64_t uncovered_ns(int64_t start, int64_t end, std::span<const BusySpan>& spans) {
  int64_t uncovered = 0;
  for (; !spans.empty() && spans.front().start < end; spans = spans.subspan(1)) {
    uncovered += std::max<int64_t>(spans.front().start - start, 0);
    if (spans.front().end >= end) return uncovered;
    start = std::max(start, spans.front().end);
  }
  return uncovered + (end - start);
}

DeviceTimeline sweep_spans(std::optional<uint32_t> device, std::vector<BusySpan>& spans,
                           std::span<const BusySpan> communication) {
  sort_spans(spans);
  DeviceTimeline timeline{device};
  int64_t idle = 0;
  const BusySpan* latest = &spans.front();
  for (const BusySpan& span : spans) {
    const int64_t gap = span.start > latest->end ? uncovered_ns(latest->end, span.start, communication) : 0;
    if (gap > 0) timeline.gaps.push_back({gap, latest->task, span.task});
    idle += gap;
    if (span.end > latest->end) latest = &span;
  }
  timeline.elapsed_ns = latest->end - spans.front().start;
  timeline.busy_ns = timeline.elapsed_ns - idle;
  return timeline;
}

}  // namespace

std::vector<DeviceTimeline> device_timelines(const TaskTable& table) {
  SpansByDevice by_device = spans_by_device(table.tasks);
  SpansByDevice communication = spans_by_device(table.communication);
  for (auto& entry : communication) sort_spans(entry.second);
  if (by_device.size() == 2 && by_device.contains(std::nullopt)) {
    const std::vector<BusySpan> unplaced = std::move(by_device.extract(std::nullopt).mapped());
    std::vector<BusySpan>& spans = by_device.begin()->second;
    spans.insert(spans.end(), unplaced.begin(), unplaced.end());
  }
  std::vector<DeviceTimeline> timelines;
  timelines.reserve(by_device.size());
  for (auto& [device, spans] : by_device) {
    const std::vector<BusySpan>& apart =
        communication[communication.contains(device) ? device : std::nullopt];
    timelines.push_back(sweep_spans(device, spans, apart));
  }
  return timelines;
}

}  // namespace tercel
