#pragma once

#include "profile/report.h"

namespace tercel {

/// Fills the report's sums, by state, type and core, from its table.
void add_up_tasks(ProfileReport& report);

/// Fills `operators` and `operator_of_task`.
void list_operators(ProfileReport& report);

}  // namespace tercel
