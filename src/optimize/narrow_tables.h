#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// Where a Gather reads a large table through a Cast or a per-tensor DequantizeLinear, it gathers first. Only
/// the rows that a run needs are then widened, and the session keeps the table as the model stores it.
///
/// `simplify` must follow, as it infers the new nodes.
void gather_before_widening(Analysis& analysis);

}  // namespace tercel
