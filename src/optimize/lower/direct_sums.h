#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// Winograd's method rounds differently at each place in a patch, so equal windows give unequal results. This
/// keeps it from the convolutions whose result reaches an operator that would show that, such as Equal or
/// Floor, before it goes into another sum.
void require_direct_sums(Analysis& analysis);

}  // namespace tercel
