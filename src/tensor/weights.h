// The memory of constants while a model is loaded.
#pragma once

#include "tercel/tensor.h"

namespace tercel {

/// For a tensor that is no longer needed. If it lies in a mapped file, its pages cease to be resident.
void drop_file_pages(const Tensor& tensor);

/// A copy for a session to keep. A tensor in a mapped file is never resident twice over on the way.
Tensor lasting_copy(const Tensor& tensor);

}  // namespace tercel
