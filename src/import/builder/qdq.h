// Quantised tensors in a graph that is being built.
#pragma once

#include "import/builder/graph_builder.h"
#include "ops/quantize/quantization.h"

namespace tercel {

/// A QuantizeLinear and a DequantizeLinear. `how` has constant scales, no blocks, and a logical axis if any.
GraphValue quantized(GraphBuilder& graph, const GraphValue& real, const Quantization& how);
GraphValue dequantized(GraphBuilder& graph, const GraphValue& stored, const Quantization& how);

}  // namespace tercel
