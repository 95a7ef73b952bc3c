// Copies of many small blocks of elements, with the choice of how to copy one made outside the loop.
#pragma once

#include <cstring>

#include "base/arithmetic.h"
#include "kernels/copy.h"
#include "tensor/convert.h"

namespace tercel {

template <size_t kBytes>
struct FixedBlockMover {
  void operator()(const std::byte* from, std::byte* to) const { std::memcpy(to, from, kBytes); }
};

/// Calls `loop(move)`, where `move(from, to)` copies `count` elements. Short blocks need no call.
template <class Loop>
void with_block_mover(DataType type, int64_t count, const Loop& loop) {
  if (type == DataType::String) {
    return loop(
        [count](const std::byte* from, std::byte* to) { copy_elements(DataType::String, from, to, count); });
  }
  const size_t bytes = static_cast<size_t>(count) * element_size(type);
  if (bytes == 4) return loop(FixedBlockMover<4>());
  if (bytes == 8) return loop(FixedBlockMover<8>());
  if (bytes == 1) return loop(FixedBlockMover<1>());
  if (bytes == 2) return loop(FixedBlockMover<2>());
  if (bytes == 12) return loop(FixedBlockMover<12>());
  if (bytes == 16) return loop(FixedBlockMover<16>());
  loop([bytes](const std::byte* from, std::byte* to) {
    if (bytes >= kernels::kLongRunBytes) return kernels::copy_long_run(from, to, static_cast<int64_t>(bytes));
    std::memcpy(to, from, bytes);
  });
}

/// For `parallel_for`. Strings stay on the calling thread, because copying one may throw.
inline int64_t cost_of_moving(DataType type, int64_t count) {
  return type == DataType::String ? 0 : 2 * count * static_cast<int64_t>(element_size(type));
}

}  // namespace tercel
