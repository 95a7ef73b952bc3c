// Moving between ONNX's channels-first layout and the channels-last one that the kernels want.
#pragma once

#include <string>
#include <vector>

#include "optimize/rewriter.h"

namespace tercel {

/// The channels-last value that `name` is transposed from, or null if it is not.
const std::string* channels_last_source(const std::string& name, const Rewriter& rewriter);

/// Adds a Transpose of `name`, which has this rank, and returns its result. It cancels if `name` has a
/// source.
std::string add_to_channels_last(const std::string& name, int64_t rank, Rewriter& rewriter);

/// Adds `node`, whose outputs are now channels-last, with a Transpose back after each.
void add_with_channels_last_outputs(Node node, int64_t rank, Rewriter& rewriter, bool absorbing = false);

/// Where an axis of a channels-first tensor lies once it is channels-last.
int64_t channels_last_axis(int64_t axis, int64_t rank);

}  // namespace tercel
