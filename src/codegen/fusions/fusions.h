// The rewrites that only the C kernels have a use for.
#pragma once

#include "optimize/rewriter.h"

namespace tercel {

/// A pool whose windows do not overlap joins the epilogue before it, so the larger image is never stored.
bool fuse_pool(const Node& node, Rewriter& rewriter);
/// A Mul and an Add, or a Sub and a Div, each by one constant for each channel, become one pass.
bool fuse_channel_pair(const Node& node, Rewriter& rewriter);
/// A recurrent layer loses its state outputs if nothing reads them.
bool drop_unused_states(const Node& node, Rewriter& rewriter);
/// A recurrent layer absorbs a node that only rearranges its sequence, or picks one step of it.
bool fuse_sequence_reader(const Node& node, Rewriter& rewriter);

}  // namespace tercel
