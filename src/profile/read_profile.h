#pragma once

#include <filesystem>

#include "profile/task_table.h"

namespace tercel {

/// Reads a file, which is told by its content, or a folder of Ascend captures. It changes nothing on the
/// disk.
TaskTable read_profile(const std::filesystem::path& path);

}  // namespace tercel
