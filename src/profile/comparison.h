#pragma once

#include "profile/report.h"

namespace tercel {

/// Fills `comparison`, and warns of whatever limits it.
void compare_with_earlier(ProfileReport& report, const TaskTable& before);

}  // namespace tercel
