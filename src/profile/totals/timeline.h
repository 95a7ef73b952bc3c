#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

/// A time in which no task ran, on any stream of a device. The tasks are positions in the table.
struct IdleGap {
  std::int64_t ns = 0;
  std::uint32_t task_before = 0;
  std::uint32_t task_after = 0;
};

struct DeviceTimeline {
  std::optional<std::uint32_t> device;
  std::int64_t elapsed_ns = 0;
  std::int64_t busy_ns = 0;
  std::vector<IdleGap> gaps;
};

/// One for each device that has timed tasks, since their clocks need not agree. Tasks that name no device
/// count as those of the only device, or have a timeline of their own if there are several.
std::vector<DeviceTimeline> device_timelines(const TaskTable& table);

}  // namespace tercel
