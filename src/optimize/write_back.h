#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// A standard ONNX model that computes what `analysis` does. That is an analysis of `original`, perhaps
/// simplified or rewritten, but not lowered. Metadata and declarations are those of `original`.
///
/// If all nodes have one opset, which is `oldest_opset` or newer, so has the model. Otherwise older nodes are
/// upgraded, to opset 21 at least. An initializer that `original` also lists as an input becomes a constant,
/// unless it is state. Weights are shared with `original`, and may lie in its mapped files. Throws
/// `Unsupported` for a node that cannot be upgraded.
ModelDef write_back(Analysis analysis, const ModelDef& original, int64_t oldest_opset = 0);

}  // namespace tercel
