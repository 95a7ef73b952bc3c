#pragma once

#include <memory>
#include <vector>

#include "base/aligned_buffer.h"
#include "tensor/shape.h"
#include "tercel/value.h"

namespace tercel {

/// Memory for the tensors that outlive their segment. A block is free again when no tensor holds it, and is
/// kept from run to run.
class BlockPool {
 public:
  /// Uninitialised.
  std::shared_ptr<AlignedBuffer> take(int64_t bytes);
  /// Makes `value` an uninitialised tensor. It owns its memory like any other, and may outlive the run.
  void allocate(Value& value, DataType type, const Shape& shape);
  /// Gives up the blocks that the last runs did not need, and those that the outputs took with them.
  void end_run();

 private:
  void drop_idle_blocks();

  struct Block {
    bool is_free() const { return memory.use_count() == 1; }

    std::shared_ptr<AlignedBuffer> memory;
    int idle_runs = 0;
  };

  std::vector<Block> blocks_;
};

}  // namespace tercel
