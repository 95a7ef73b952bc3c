#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

/// A time in which no task ran, on any stream of a device. The tasks are positions in the table.
struct IdleGap {
  /// By the device's clock.
  std::int64_t start_ns = 0;
  std::int64_t ns = 0;
  std::uint32_t task_before = 0;
  std::uint32_t task_after = 0;
};

struct DeviceTimeline {
  CapturedDevice device;
  std::int64_t start_ns = 0;
  std::int64_t elapsed_ns = 0;
  std::int64_t busy_ns = 0;
  std::vector<IdleGap> gaps;
};

/// One for each device that has timed tasks, since their clocks need not agree. Tasks that name no device
/// count as those of their capture's only device, or have a timeline of their own if there are several.
std::vector<DeviceTimeline> device_timelines(const TaskTable& table);

/// "Device 3", or "Device 3 of rank0_ascend_pt" where the number alone does not tell.
std::string device_name(const CapturedDevice& device, const TextPool& texts);

}  // namespace tercel
