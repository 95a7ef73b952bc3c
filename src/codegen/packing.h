#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tercel {

/// Memory that is needed from one layer to another, both included.
struct ArenaBlock {
  /// A block whose last layer is this one's first, and where in it this one may lie.
  struct Host {
    std::size_t block = 0;
    std::int64_t offset = 0;
  };

  /// At least 1.
  std::int64_t size = 1;
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::vector<Host> hosts;
};

struct ArenaPacking {
  std::int64_t size = 0;
  /// By block.
  std::vector<std::int64_t> offsets;
  /// By layer.
  std::vector<std::int64_t> in_use;
};

/// Fills one arena from both ends, and searches for the end or the host that suits each block best. With
/// more than a thousand blocks alive at once, it fills one end and does not search.
ArenaPacking pack_arena(std::span<const ArenaBlock> blocks, std::int64_t layers);

}  // namespace tercel
