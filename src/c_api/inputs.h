// Checks a C caller's inputs, and lends them to the engine.
#pragma once

#include <map>

#include "c_api/handle.h"

namespace tercel {

/// Fills `memory.inputs` without allocating. Returns false unless `given` is just the model's `inputs()`.
bool bind_c_inputs(const RunnerHandle& handle, std::span<const tercel_tensor> given, CallMemory& memory);

/// For `Session::run_named`, which knows of defaults and optional inputs, and tells what is missing.
std::map<std::string, Value> named_c_inputs(const RunnerHandle& handle, std::span<const tercel_tensor> given);

/// What stands for the null pointer of an empty tensor, which kernels may hand to `memcpy`.
void* no_elements();

}  // namespace tercel
