#include "runtime/block_pool.h"

#include <algorithm>

#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr size_t kLargeBlockBytes = 64 << 10;

}  // namespace

[[gnu::noinline]] std::shared_ptr<AlignedBuffer> BlockPool::take(int64_t bytes) {
  // A tensor keeps all of its block alive.
  constexpr size_t kMostExcess = 4;
  // A Loop may hold one more block after each trip, and the search must not grow with that.
  constexpr size_t kMostBlocks = 256;
  const size_t needed = std::max<size_t>(bytes, kAlignment);
  Block* best = nullptr;
  for (Block& block : blocks_) {
    const size_t size = block.memory->size();
    const bool fits = size >= needed && size / kMostExcess <= needed && block.is_free();
    if (fits && (!best || size < best->memory->size())) best = &block;
  }
  if (best) {
    best->idle_runs = 0;
    return best->memory;
  }
  if (blocks_.size() == kMostBlocks) blocks_.erase(blocks_.begin(), blocks_.begin() + kMostBlocks / 2);
  const bool is_large = needed >= kLargeBlockBytes;
  if (is_large) {
    // The sizes have grown. Some room to spare lets them vary a little from here on.
    std::erase_if(blocks_, [&](const Block& block) {
      return block.is_free() && block.memory->size() < needed && block.memory->size() >= needed / kMostExcess;
    });
  }
  return blocks_.emplace_back(Block{std::make_shared<AlignedBuffer>(needed + (is_large ? needed / 4 : 0))})
      .memory;
}

void BlockPool::allocate(Value& value, DataType type, const Shape& shape) {
  if (type == DataType::String) {
    value = TensorAccess::allocate(type, shape);
    return;
  }
  const int64_t size = element_count(shape);
  std::shared_ptr<AlignedBuffer> block = take(bytes_for(type, size));
  TensorAccess::rebind(value, type, shape, size, block->data());
  TensorAccess::set_owner(value, std::move(block));
}

void BlockPool::end_run() {
  if (!blocks_.empty()) drop_idle_blocks();
}

[[gnu::noinline]] void BlockPool::drop_idle_blocks() {
  // The memory budget does not count a block between runs, so only small ones wait for another branch or
  // shape.
  constexpr int kMostIdleRuns = 8;
  std::erase_if(blocks_, [](const Block& block) {
    return !block.is_free() ||
           block.idle_runs > (block.memory->size() < kLargeBlockBytes ? kMostIdleRuns : 0);
  });
  for (Block& block : blocks_) ++block.idle_runs;
}

}  // namespace tercel
