#pragma once

#include <filesystem>

#include "profile/task_table.h"

namespace tercel {

/// Adds the rows of a CSV that one of the profilers wrote to `table`, and sets its kind.
void read_capture_csv(const std::filesystem::path& path, TaskTable& table);

}  // namespace tercel
