#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

/// A row of the timeline. A stream whose tasks overlap takes several, so that none hides another.
struct TimelineLane {
  CapturedDevice device;
  std::optional<std::uint32_t> stream;
  /// 0 for a stream's first lane.
  std::size_t depth = 0;
  /// Positions in the table. Each task starts no sooner than the one before it ends.
  std::vector<std::uint32_t> tasks;
};

/// All tasks that have a start and a duration, by device, stream and depth.
std::vector<TimelineLane> arrange_in_lanes(const std::vector<TaskRow>& tasks);

}  // namespace tercel
