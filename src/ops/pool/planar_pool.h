#pragma once

#include "ops/pool/pooling.h"

namespace tercel {

/// What a pool makes of a window.
enum class PoolResult { Max, Average, AverageWithPadding, SumOfSizes, EuclideanNorm };

/// The task for a float32 pool as ONNX lays it out, in any number of dimensions. It pools one axis at a time.
/// Nothing if the windows overlap or the padding grows out of proportion.
Task planar_pool_task(const InferContext& context, const Window& window, PoolResult result);

}  // namespace tercel
