// Runs the kernels' element loops on operands that are broadcast together.
#pragma once

#include "kernels/element_loops.h"
#include "ops/math/broadcast_loop.h"

namespace tercel {

/// One loop for one set of shapes. The kernels take only consecutive elements, so an operand that is
/// broadcast is written out, a block at a time.
class BroadcastElementLoop {
 public:
  struct Operand {
    DataType type = DataType::UInt8;
    Shape shape;
  };
  using Pointers = std::array<const void*, 3>;

  /// The output must not be empty. There are up to three inputs.
  BroadcastElementLoop(kernels::ElementLoop loop, const Operand& output, std::span<const Operand> inputs);

  /// False if the loop could not do some element.
  bool run(WatchedPool& pool, const Pointers& x, void* y) const;

 private:
  bool run_block(const BroadcastBlock& block, const Pointers& x, std::byte* y) const;

  kernels::ElementLoop loop_;
  BroadcastLoop walk_;
  SmallInts input_bytes_;
  int64_t output_bytes_;
  int64_t block_elements_;
};

/// The task that applies `function` to all inputs, for the type of the last. Where the loop gives up, it
/// calls the plain implementation of `op`. Nothing if there is no such loop.
Task element_task(const Operator& op, const InferContext& context, kernels::ElementFunction function);

}  // namespace tercel
