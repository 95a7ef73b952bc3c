// A run of ours as a SQLite file. docs/profiles.md has the schema.
#pragma once

#include <filesystem>

#include "profile/sqlite.h"
#include "profile/task_table.h"

namespace tercel {

/// The table must be that of a run.
void save_run(const TaskTable& table, const std::filesystem::path& path);

/// True for any version.
bool is_saved_run(const SqlDatabase& database);
TaskTable read_saved_run(const SqlDatabase& database);

}  // namespace tercel
