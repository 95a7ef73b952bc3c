#pragma once

#include <vector>

#include "runtime/session_access.h"
#include "tercel/profile.h"

namespace tercel {

/// Runs once, and tells all about each step but its times.
std::vector<StepProfile> describe_steps(const BoundRun& bound);

}  // namespace tercel
