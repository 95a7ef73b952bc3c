// Making the steps of convolutions and pools, whatever their element types.
#pragma once

#include "optimize/rewriter.h"
#include "steps/fused.h"

namespace tercel {

/// For an input of this rank.
bool has_fast_convolution(const Node& node, int64_t rank);
bool has_fast_pool(const Node& node, int64_t rank);

/// Adds `step` between Transposes to and from channels-last.
void add_channels_last_step(Node step, int64_t rank, Rewriter& rewriter);
/// The same for a node that has a convolution's type and attributes, and a step's inputs.
void add_convolution_step(const Node& node, const EpilogueSpec& epilogue, int64_t rank, Rewriter& rewriter);

}  // namespace tercel
