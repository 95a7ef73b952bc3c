#pragma once

#include "profile/report.h"

namespace tercel {

/// Fills `comparison`, and warns of whatever limits it. `model` may be null.
void compare_with_earlier(ProfileReport& report, const TaskTable& before, const ModelDef* model);

}  // namespace tercel
