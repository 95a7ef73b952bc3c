#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// The model's graph for a batch of one, simplified, and lowered by the rules that suit any processor.
/// Throws if another input dimension is open. If something is `missing`, the graph stops short of it.
Analysis portable_graph(ModelDef model);

}  // namespace tercel
