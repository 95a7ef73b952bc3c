// An operator may change its meaning in any opset, so one newer than Tercel knows is not run by default.
#pragma once

#include <vector>

#include "optimize/analysis.h"

namespace tercel {

/// One entry for each such opset that a node uses. One that is only imported does no harm.
std::vector<Missing> newer_opsets(const ModelDef& model);

/// Throws if there is one, unless the model allows it.
void refuse_newer_opsets(const ModelDef& model);

/// What to say where they are allowed.
std::vector<std::string> newer_opset_warnings(const ModelDef& model);

}  // namespace tercel
