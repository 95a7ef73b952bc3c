#pragma once

#include "ops/conv/conv_shape.h"

namespace tercel {

/// The task for a float32 Conv or ConvTranspose as ONNX lays it out: in any number of dimensions, with any
/// groups, and with weights that may change in each run. Nothing for an empty input, a huge filter, or
/// padding out of proportion.
Task planar_conv_task(const InferContext& context, const WindowAxes& axes, int64_t groups,
                      bool is_transposed);

}  // namespace tercel
