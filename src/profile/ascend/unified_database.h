// msprof_*.db, ascend_pytorch_profiler*.db and ascend_mindspore_profiler*.db, which share their tables.
#pragma once

#include <filesystem>

#include "profile/sqlite.h"
#include "profile/task_table.h"

namespace tercel {

bool is_unified_database(const SqlDatabase& database);

/// Adds compute operators to `table.tasks` in the order of their starts, and the others to
/// `table.communication`.
void read_unified_database(const std::filesystem::path& path, TaskTable& table);

}  // namespace tercel
