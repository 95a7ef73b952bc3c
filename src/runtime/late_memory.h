#pragma once

#include <memory>
#include <vector>

#include "base/aligned_buffer.h"
#include "tercel/tensor.h"

namespace tercel {

/// Memory for the results of late steps. Large blocks are kept from run to run, because the heap would return
/// them to the system, and each page would then fault again.
class LateMemory {
 public:
  /// Uninitialised. The tensor owns its memory like any other, and may outlive the run.
  Tensor allocate(DataType type, Shape shape);
  /// Gives up the blocks that the run did not need, and those that its outputs took with them.
  void end_run();

 private:
  struct Block {
    std::shared_ptr<AlignedBuffer> memory;
    bool used = false;
  };

  Block& free_block(size_t bytes);

  std::vector<Block> blocks_;
};

}  // namespace tercel
