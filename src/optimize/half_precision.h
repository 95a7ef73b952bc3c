#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// Makes a float16 or bfloat16 graph compute in float32. It then rounds only at its outputs, at its own
/// Casts, and around operators whose meaning depends on the type. Weights stay narrow, behind a Cast.
///
/// `simplify` must follow, as it infers the new nodes.
void compute_halves_as_floats(Analysis& analysis);

}  // namespace tercel
