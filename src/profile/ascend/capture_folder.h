#pragma once

#include <filesystem>

#include "profile/ascend/capture_files.h"
#include "profile/task_table.h"

namespace tercel {

/// Adds the tasks of one file to `table`. Returns the files that it read, since `ge_info.db` brings others
/// in.
std::vector<std::filesystem::path> read_capture_file(CaptureRole role, const std::filesystem::path& path,
                                                     TaskTable& table);

/// Joins all the captures in a folder. A task counts once, however many files hold it.
TaskTable read_capture_folder(const std::filesystem::path& folder);

/// How `TaskTable::files` names a file.
std::string path_from_folder(const std::filesystem::path& file, const std::filesystem::path& folder);

}  // namespace tercel
