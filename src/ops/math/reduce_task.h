#pragma once

#include "kernels/reduce.h"
#include "ops/operator.h"

namespace tercel {

/// What turns a reduction's accumulated value into its result.
enum class ReduceFinish { Nothing, DivideByCount, SquareRoot, Logarithm };

/// Reduces the middle axis, which is not empty.
void run_reduction_pass(WatchedPool& pool, kernels::Reduction reduction, const AxisSplit& split,
                        const float* x, float* y);

/// The task that reduces the float input 0 from `shape` to `kept`, which has 1 for each reduced axis. Nothing
/// if the input is empty or the shapes are the same.
Task reduce_task(kernels::Reduction reduction, ReduceFinish finish, IntSpan shape, IntSpan kept);

/// The same for the sums, means and extremes of the other usual types.
Task typed_reduce_task(DataType type, kernels::Reduction reduction, bool averages, IntSpan shape,
                       IntSpan kept);

}  // namespace tercel
