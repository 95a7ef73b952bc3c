#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace tercel {

/// Protobuf libraries refuse anything longer.
inline constexpr std::size_t kLongestProtobuf = (std::size_t{1} << 31) - 1;

/// Binary ONNX, with all weights inside.
std::vector<std::byte> encode_model(const ModelDef& model);

/// If the file would be longer than `size_limit`, large tensors go to the file that `data_file_for` names,
/// which is returned.
std::optional<std::filesystem::path> save_binary_model(const ModelDef& model,
                                                       const std::filesystem::path& path,
                                                       std::size_t size_limit = kLongestProtobuf);

}  // namespace tercel
