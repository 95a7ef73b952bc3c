#pragma once

#include "ops/operator.h"

namespace tercel {

/// A MatMulInteger whose right-hand side is packed in each run. Nothing unless the left has one zero point,
/// and the right one, or one for each column.
Task byte_matmul_task(const InferContext& context);

}  // namespace tercel
