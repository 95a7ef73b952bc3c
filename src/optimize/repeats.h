#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// Where nodes of the main graph compute the same from the same values, only the first one stays.
void merge_repeats(Analysis& analysis);

}  // namespace tercel
