// Takes out of a table's tasks those that would make its totals wrong. Each function warns of what it takes.
#pragma once

#include <cstddef>
#include <string_view>

#include "profile/task_table.h"

namespace tercel {

/// Of the tasks from `first` on, drops the waits, events and markers, during which the device does no work.
void drop_control_tasks(TaskTable& table, std::size_t first, std::string_view file);

/// Of the tasks from `first` on, moves to `uncounted` those that msprof keeps out of `op_summary.csv`. It is
/// for sources that list the tasks as they were launched, where no task is a whole collective.
void set_aside_non_operators(TaskTable& table, std::size_t first, std::string_view file);

/// Moves to `uncounted` each kernel that carries out a collective which the table also has as a whole.
void set_aside_kernels_of_collectives(TaskTable& table);

}  // namespace tercel
