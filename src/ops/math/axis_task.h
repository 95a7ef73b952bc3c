// What the fast tasks along one axis share.
#pragma once

#include "kernels/axis_loops.h"
#include "ops/math/elementwise.h"

namespace tercel {

/// What `make(loops)` gives for the `kernels::AxisLoops` of `type`, or nothing if there are none.
template <class Result = Task, class Make>
Result with_axis_loops(DataType type, const Make& make) {
  Result result;
  const auto try_loops = [&]<class T>(const kernels::AxisLoops<T>& loops) {
    if (type == data_type_of<T>) result = make(loops);
  };
  std::apply([&](const auto&... loops) { (try_loops(loops), ...); }, kernels::all_axis_loops());
  return result;
}

/// Writes where each line along the middle axis of input 0 has its first greatest or least element.
using ExtremeFinder = std::function<void(RunContext& run, int64_t* positions)>;
/// Nothing for a type that has no loops.
ExtremeFinder extreme_finder(DataType type, const AxisSplit& split, bool greatest, bool takes_last = false);

/// True for many rows of floats that are too short for vectors. They are better transposed.
bool has_short_rows(const AxisSplit& split);
/// Calls `body(block, first, count)` with the transposes of `count` such rows from row `first` on. It may
/// overwrite the block.
void share_short_rows(WatchedPool& pool, const AxisSplit& split, const float* x,
                      FunctionRef<void(float* block, int64_t first, int64_t count)> body);

}  // namespace tercel
