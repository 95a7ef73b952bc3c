// The rewrites that make the steps of fixed_steps.h. The first three come before `simplify`, while each
// quantised operator still lies between its own DequantizeLinear and QuantizeLinear. The others follow
// `lower`.
#pragma once

#include "codegen/integer/fixed_steps.h"
#include "kernels/int8/requantization.h"
#include "kernels/window.h"
#include "optimize/rewriter.h"

namespace tercel {

/// The Scan that stands for TensorFlow Lite's LSTM becomes a step.
bool recognise_tflite_lstm(const Node& node, Rewriter& rewriter);
/// An element-wise operator or a softmax of bytes becomes a step, or a table with that arithmetic.
bool fix_elementwise(const Node& node, Rewriter& rewriter);
/// An average pool, a mean or a sum of bytes becomes a step.
bool fix_average(const Node& node, Rewriter& rewriter);

/// The runtime's integer product, max pool or QuantizeLinear becomes a step.
bool fix_lowered_step(const Node& node, Rewriter& rewriter);
/// A product loses the input channels that are constant or that it ignores, and so do the steps that make
/// them.
bool drop_dead_channels(const Node& node, Rewriter& rewriter);

/// Unsigned bytes behind a DequantizeLinear.
struct StoredBytes {
  std::string name;
  kernels::ByteScale scale;
};
/// `source` is the producer of some floats, or null. Nothing unless it dequantises a tensor that is not
/// empty.
std::optional<StoredBytes> stored_bytes(const Node* source, const Rewriter& rewriter);

/// What a QuantizeLinear gives after `clamp`, with bounds that round away from zero.
ByteRange byte_range(const kernels::ByteScale& scale, const kernels::Activation& clamp);

/// Signals and images of one line become images of one column, so that they can roll.
FixedWindow fixed_window(int64_t images, std::span<const kernels::WindowAxis> axes, int64_t channels,
                         bool is_transposed = false);

/// Adds `step`, whose output is unsigned bytes, in place of the QuantizeLinear `node`. `made_from` names it.
void add_fixed_step(Node step, const Node& made_from, const Node& node, Rewriter& rewriter);

}  // namespace tercel
