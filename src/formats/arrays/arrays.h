// Files of arrays: a model's inputs and outputs.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace tercel {

/// Reads NumPy's .npy or .npz, or ONNX's TensorProto, told by content. The tensors are aligned, and may be
/// read-only. They owe nothing to the file. The one tensor of a .npy file has no name.
std::vector<NamedTensor> read_arrays(const std::filesystem::path& path);

/// Types that NumPy lacks are widened exactly, to float32, int8 or uint8. If writing fails, an earlier file
/// at `path` stays whole.
void write_npz(const std::filesystem::path& path, std::span<const NamedTensor> arrays);

}  // namespace tercel
