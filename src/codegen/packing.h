#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/buffers.h"

namespace tercel {

struct ArenaPacking {
  std::int64_t size = 0;
  /// By block.
  std::vector<std::int64_t> offsets;
  /// By layer.
  std::vector<std::int64_t> in_use;
};

/// Fills one arena from both ends, and searches for the end, or the input to overwrite, that suits each block
/// best. With more than a thousand blocks alive at once, it fills one end and does not search. Sizes may be
/// in any unit, and are at least 1.
ArenaPacking pack_arena(std::span<const ArenaBlock> blocks, std::int64_t layers);

}  // namespace tercel
