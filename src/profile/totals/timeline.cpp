#include "profile/totals/timeline.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"

namespace tercel {
namespace {

struct BusySpan {
  int64_t start = 0;
  int64_t end = 0;
  uint32_t task = 0;
};

DeviceTimeline sweep_spans(std::optional<uint32_t> device, std::vector<BusySpan>& spans) {
  const auto earlier = [](const BusySpan& a, const BusySpan& b) { return a.start < b.start; };
  if (!std::is_sorted(spans.begin(), spans.end(), earlier)) std::sort(spans.begin(), spans.end(), earlier);
  DeviceTimeline timeline{device};
  int64_t idle = 0;
  const BusySpan* latest = &spans.front();
  for (const BusySpan& span : spans) {
    if (span.start > latest->end) {
      timeline.gaps.push_back({span.start - latest->end, latest->task, span.task});
      idle += timeline.gaps.back().ns;
    }
    if (span.end > latest->end) latest = &span;
  }
  timeline.elapsed_ns = latest->end - spans.front().start;
  timeline.busy_ns = timeline.elapsed_ns - idle;
  return timeline;
}

}  // namespace

std::vector<DeviceTimeline> device_timelines(const TaskTable& table) {
  std::map<std::optional<uint32_t>, std::vector<BusySpan>> by_device;
  for (uint32_t i = 0; i < table.tasks.size(); ++i) {
    const TaskRow& task = table.tasks[i];
    if (!task.start_ns || !task.duration_ns) continue;
    by_device[task.device].push_back({*task.start_ns, *task.start_ns + *task.duration_ns, i});
  }
  if (by_device.size() == 2 && by_device.contains(std::nullopt)) {
    const std::vector<BusySpan> unplaced = std::move(by_device.extract(std::nullopt).mapped());
    std::vector<BusySpan>& spans = by_device.begin()->second;
    spans.insert(spans.end(), unplaced.begin(), unplaced.end());
  }
  std::vector<DeviceTimeline> timelines;
  timelines.reserve(by_device.size());
  for (auto& [device, spans] : by_device) timelines.push_back(sweep_spans(device, spans));
  return timelines;
}

}  // namespace tercel
