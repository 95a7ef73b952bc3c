#pragma once

#include "tercel/tensor.h"
#include "text.h"

namespace tercel {

/// Must come before the other functions here.
void import_numpy();

bool is_numpy_array(nb::handle object);

/// The NumPy dtype for `type`. The narrow types import ml_dtypes.
nb::handle dtype_for(DataType type);

/// Reads `array` in place if its layout allows, and otherwise replaces it with a copy whose layout does.
/// The tensor is valid while `array` lives.
Tensor tensor_over_array(nb::object& array);

/// An uninitialised array, and its memory.
nb::object new_array(DataType type, const Shape& shape);
void* array_memory(nb::handle array);

/// An array that takes over the tensor's memory if nothing else refers to that, and is otherwise a copy.
nb::object array_from_result(const Tensor& tensor);

}  // namespace tercel
