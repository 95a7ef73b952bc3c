// `host/sqlite/ge_info.db` describes the tasks of a capture, and each device's `ascend_task.db` times them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

struct DeviceTimes {
  std::uint32_t device = 0;
  /// Its `ascend_task.db`.
  std::filesystem::path path;
};

/// The `device_N/sqlite/ascend_task.db` files of the capture that `ge_info` lies in, by device.
std::vector<DeviceTimes> find_device_times(const std::filesystem::path& ge_info);

/// Adds a task for each execution, and one without times for each row that has no execution. Only operators
/// count. A missing table is a warning. The caller lists the files in `table`.
void read_ge_info(const std::filesystem::path& ge_info, std::span<const DeviceTimes> devices,
                  TaskTable& table);

}  // namespace tercel
