#include "profile/totals/timeline.h"

#include <fmt/format.h>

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

using SpansByDevice = std::map<CapturedDevice, std::vector<BusySpan>>;

void add_spans(const std::vector<TaskRow>& tasks, SpansByDevice& by_device) {
  for (uint32_t i = 0; i < tasks.size(); ++i) {
    const TaskRow& task = tasks[i];
    if (!task.start_ns || !task.duration_ns) continue;
    by_device[captured_device(task)].push_back({*task.start_ns, *task.start_ns + *task.duration_ns, i});
  }
}

/// Gives the tasks that name no device to the only device of their capture.
void place_on_only_devices(SpansByDevice& by_device) {
  for (auto entry = by_device.begin(); entry != by_device.end();) {
    const auto next = std::next(entry);
    const auto is_in_capture = [&](auto other) {
      return other != by_device.end() && other->first.capture == entry->first.capture;
    };
    if (!entry->first.number && is_in_capture(next) && !is_in_capture(std::next(next))) {
      next->second.insert(next->second.end(), entry->second.begin(), entry->second.end());
      by_device.erase(entry);
    }
    entry = next;
  }
}

void sort_spans(std::vector<BusySpan>& spans) {
  const auto earlier = [](const BusySpan& a, const BusySpan& b) { return a.start < b.start; };
  if (!std::is_sorted(spans.begin(), spans.end(), earlier)) std::sort(spans.begin(), spans.end(), earlier);
}

/// Adds the parts of the time between two tasks that none of `others` covers. Drops those that are over by
/// then.
void add_gaps(const BusySpan& before, const BusySpan& after, std::span<const BusySpan>& others,
              std::vector<IdleGap>& gaps) {
  int64_t start = before.end;
  const auto add_until = [&](int64_t end) {
    if (end > start) gaps.push_back({start, end - start, before.task, after.task});
  };
  for (; !others.empty() && others.front().start < after.start; others = others.subspan(1)) {
    add_until(others.front().start);
    if (others.front().end >= after.start) return;
    start = std::max(start, others.front().end);
  }
  add_until(after.start);
}

DeviceTimeline sweep_spans(const CapturedDevice& device, std::vector<BusySpan>& spans,
                           std::span<const BusySpan> others) {
  sort_spans(spans);
  DeviceTimeline timeline{device, spans.front().start};
  const BusySpan* latest = &spans.front();
  for (const BusySpan& span : spans) {
    if (span.start > latest->end) add_gaps(*latest, span, others, timeline.gaps);
    if (span.end > latest->end) latest = &span;
  }
  timeline.busy_ns = timeline.elapsed_ns = latest->end - timeline.start_ns;
  for (const IdleGap& gap : timeline.gaps) timeline.busy_ns -= gap.ns;
  return timeline;
}

}  // namespace

std::vector<DeviceTimeline> device_timelines(const TaskTable& table) {
  SpansByDevice by_device;
  add_spans(table.tasks, by_device);
  place_on_only_devices(by_device);
  SpansByDevice others;
  add_spans(table.communication, others);
  add_spans(table.uncounted, others);
  std::vector<DeviceTimeline> timelines;
  timelines.reserve(by_device.size());
  for (auto& [device, spans] : by_device) {
    // What names no device may have kept any of them busy.
    std::vector<BusySpan> busy = others[{device.capture, std::nullopt}];
    if (device.number) busy.insert(busy.end(), others[device].begin(), others[device].end());
    sort_spans(busy);
    timelines.push_back(sweep_spans(device, spans, busy));
  }
  return timelines;
}

std::string device_name(const CapturedDevice& device, const TextPool& texts) {
  const std::string name = device.number ? fmt::format("Device {}", *device.number) : "Device unknown";
  return device.capture == TextId::Unknown ? name : fmt::format("{} of {}", name, texts[device.capture]);
}

}  // namespace tercel
