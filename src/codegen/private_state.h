// Compiled C hides a model's state, so it may keep that in whatever form its kernels take.
#pragma once

#include "graph/state.h"
#include "optimize/analysis.h"

namespace tercel {

struct PrivateState : StatePair {
  Tensor start;
};

/// Gives each state a new input and output, between which bytes are unsigned and a signal's history is
/// channels-last. The nodes that convert them cancel in lowering. Throws for a state whose size changes.
std::vector<PrivateState> make_state_private(const ModelDef& model, Analysis& analysis);

}  // namespace tercel
