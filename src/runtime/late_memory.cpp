#include "runtime/late_memory.h"

#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {

Tensor LateMemory::allocate(DataType type, Shape shape) {
  constexpr int64_t kLeastBytes = 64 * 1024;
  const int64_t bytes = bytes_for(type, element_count(shape));
  if (bytes < kLeastBytes || type == DataType::String) return TensorAccess::allocate(type, std::move(shape));
  Block& block = free_block(bytes);
  block.used = true;
  return Tensor::borrow(std::span(block.memory->data(), bytes), std::move(shape), type, block.memory);
}

LateMemory::Block& LateMemory::free_block(size_t bytes) {
  // An output would keep all of its block alive.
  constexpr size_t kMostExcess = 4;
  Block* best = nullptr;
  for (Block& block : blocks_) {
    const size_t size = block.memory->size();
    const bool fits = block.memory.use_count() == 1 && size >= bytes && size / kMostExcess <= bytes;
    if (fits && (!best || size < best->memory->size())) best = &block;
  }
  if (best) return *best;
  // The sizes have grown since the last run. Some room to spare lets them vary a little from here on.
  std::erase_if(blocks_, [&](const Block& block) { return !block.used && block.memory->size() < bytes; });
  return blocks_.emplace_back(Block{std::make_shared<AlignedBuffer>(bytes + bytes / 4)});
}

void LateMemory::end_run() {
  std::erase_if(blocks_, [](const Block& block) { return !block.used || block.memory.use_count() > 1; });
  for (Block& block : blocks_) block.used = false;
}

}  // namespace tercel
