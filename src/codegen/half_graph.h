#pragma once

#include "graph/graph.h"

namespace tercel {

/// Makes each float16 or bfloat16 value a float, inputs and outputs too. False if there are none.
///
/// Unlike `compute_halves_as_floats`, it gives a model, which the self-test can run for its expected outputs.
bool widen_half_graph(ModelDef& model);

}  // namespace tercel
