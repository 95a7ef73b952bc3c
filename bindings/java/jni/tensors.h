#pragma once

#include "runner.h"

namespace tercel {

/// Views of Java's tensors, valid during this call. With no `names`, they go by position.
std::span<tercel_tensor> read_java_inputs(JniArena& arena, jobjectArray names, jobjectArray tensors);

void run_into_java_tensors(JniArena& arena, const NativeRunner& runner, std::span<const tercel_tensor> inputs,
                           jobjectArray names, jobjectArray tensors);

jobjectArray new_java_tensors(JniArena& arena, const tercel_results& results);

}  // namespace tercel
