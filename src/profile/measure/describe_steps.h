#pragma once

#include <vector>

#include "profile/measure/step_bytes.h"
#include "runtime/session_access.h"
#include "tercel/profile.h"

namespace tercel {

struct DescribedStep {
  StepProfile profile;
  StepBytes bytes;
  /// As `Step::position`.
  int position = 0;
  /// Whether its multiply-adds are of 8-bit integers.
  bool multiplies_bytes = false;
};

/// Runs once, and tells all about each step but its times.
std::vector<DescribedStep> describe_steps(const BoundRun& bound);

}  // namespace tercel
