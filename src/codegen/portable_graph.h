#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// The model's graph, simplified, and lowered by the rules that suit any processor.
/// Throws if an input dimension is open. If something is `missing`, the graph stops short of it.
Analysis portable_graph(const ModelDef& model);

}  // namespace tercel
