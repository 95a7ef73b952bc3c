#pragma once

#include <optional>

#include "ops/node_context.h"
#include "ops/quantize/stored_blocks.h"

namespace tercel {

/// The weights of a MatMulNBits.
BlockLayout product_block_layout(const NodeContext& node);

/// The table of a GatherBlockQuantized, if that is a constant matrix of integers of which it takes whole
/// rows.
std::optional<BlockLayout> table_block_layout(const NodeContext& node);

}  // namespace tercel
