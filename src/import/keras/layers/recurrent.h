// What the recurrent layers with convolutions share with the others.
#pragma once

#include "import/keras/call.h"

namespace tercel {

/// Gives the states that a sweep starts from, or none for zeros. It is told their shape without the batch.
using StartingStates = FunctionRef<GraphValues(const Shape&)>;

/// The result of each step, in the input's order, and then the final states.
GraphValues sweep_conv_lstm(LayerCall& call, const GraphValue& x, StartingStates starting,
                            bool zero_if_masked);

GraphValue reversed_steps(GraphBuilder& graph, const GraphValue& y);

}  // namespace tercel
