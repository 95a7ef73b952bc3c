#pragma once

#include <filesystem>

#include "profile/task_table.h"

namespace tercel {

/// Adds the rows of a `kernel_details`, `op_summary` or `op_statistic` file to `table`, and sets its kind.
void read_capture_csv(const std::filesystem::path& path, TaskTable& table);

}  // namespace tercel
