#pragma once

#include "tensor/convert.h"

namespace tercel {

/// `convert_elements` with the kernels, for the types that they take. The elements must be aligned.
void convert_with_kernels(DataType from, const void* x, DataType to, void* y, std::int64_t count,
                          Overflow overflow = Overflow::Saturate);

}  // namespace tercel
