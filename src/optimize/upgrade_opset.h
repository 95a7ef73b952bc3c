#pragma once

#include <vector>

#include "optimize/analysis.h"

namespace tercel {

inline constexpr int64_t kOldestTargetOpset = 21;

/// Nodes at the opset `target` that do what `node`, of the standard domain, does at its own. `target` is at
/// least `kOldestTargetOpset`. New constants go to `analysis`. Throws `Unsupported` if there are no such
/// nodes.
std::vector<Node> upgrade_opset(Node node, int64_t target, Analysis& analysis);

}  // namespace tercel
