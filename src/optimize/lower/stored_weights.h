#pragma once

#include <optional>
#include <string>

#include "optimize/rewriter.h"
#include "steps/fused.h"

namespace tercel {

/// The constant that a step can pack for some float32 weights.
struct StoredWeights {
  std::string name;
  WeightScales scales;
};

/// For the weights of a convolution or product: a float32 constant, or one of 16-bit floats or of bytes that
/// the graph widens and perhaps scales by channel. Nothing for any others, and for empty ones.
std::optional<StoredWeights> stored_weights(const Node& product, const Rewriter& rewriter);

}  // namespace tercel
