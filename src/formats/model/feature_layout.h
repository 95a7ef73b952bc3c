// Which axis of a value a list of numbers, one for each feature, belongs to.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace tercel {

/// `numbers` as float64, in a shape that broadcasts over `value`. They may be one number, or match the whole
/// sample, or its first or last axis if no other has that length. `channels` is how many readings take turns
/// in a flat sample, or 0 if that is not known. Throws, with the lengths that would do, for any other list.
Tensor lay_out_features(const std::vector<double>& numbers, const ValueDecl& value, std::int64_t channels);

}  // namespace tercel
