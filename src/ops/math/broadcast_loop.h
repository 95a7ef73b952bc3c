#pragma once

#include <initializer_list>

#include "kernels/binary.h"
#include "ops/operator.h"

namespace tercel {

using kernels::BroadcastBlock;

/// Walks an output and up to three inputs that are broadcast to it, in the fewest and longest rows.
class BroadcastLoop {
 public:
  using Body = FunctionRef<void(const BroadcastBlock&)>;

  /// The output must not be empty.
  BroadcastLoop(IntSpan output, std::initializer_list<IntSpan> inputs);

  int64_t row_length() const { return axes_[0].size; }

  void run(Body body) const { run_range(0, count_, body); }
  /// The same on several threads, so `body` must not throw.
  void run(WatchedPool& pool, Body body) const;

  /// y = function(a, b)
  template <class A, class B, class Y, class Function>
  void transform(const A* a, const B* b, Y* y, Function function) const {
    run([&](const BroadcastBlock& given) {
      const BroadcastBlock block = given;
      for (int64_t row = 0; row < block.rows; ++row) {
        Y* out = y + block.output_at(row);
        for (int64_t i = 0; i < block.columns; ++i) {
          out[i] = function(a[block.inputs[0].at(row, i)], b[block.inputs[1].at(row, i)]);
        }
      }
    });
  }

 private:
  struct Axis {
    int64_t size = 1;
    std::array<int64_t, 3> strides{};
  };

  void run_range(int64_t begin, int64_t end, Body body) const;
  BroadcastBlock block_at(int64_t position, int64_t end) const;

  /// The innermost first. There are at least two.
  SmallVector<Axis> axes_;
  int64_t count_;
  BroadcastBlock first_block_;
};

/// The loop over a running node's first two inputs.
inline BroadcastLoop binary_loop(RunContext& context) {
  return {context.output(0).shape(), {context.input(0).shape(), context.input(1).shape()}};
}

}  // namespace tercel
