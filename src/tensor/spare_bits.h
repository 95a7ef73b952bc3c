#pragma once

#include "tercel/tensor.h"

namespace tercel {

/// Another language's bool or int4 may have bits set that it ignores and the engine would not. Gives a copy
/// without them, or `tensor` itself if it has none.
Tensor without_spare_bits(Tensor tensor);

}  // namespace tercel
