#pragma once

#include <string>
#include <vector>

#include "optimize/analysis.h"

namespace tercel {

/// The origins of the steps that a session would run on the plain path, with open sizes taken as moderate
/// ones. Steps on small tensors are left out, since no kernel would speed them up.
std::vector<std::string> origins_of_plain_steps(Analysis analysis);

}  // namespace tercel
