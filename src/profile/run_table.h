#pragma once

#include <string>

#include "profile/task_table.h"

namespace tercel {

/// A task for each step. Their medians must add up to less than 2^63 nanoseconds.
TaskTable table_of_run(RunProfile run, std::string title);

}  // namespace tercel
