// Choosing a model's format: by content to read, and by extension to write.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/mapped_file.h"
#include "graph/graph.h"

namespace tercel {

/// `path` is where `content` came from, if it came from a file.
ModelDef read_model_file(const SharedBytes& content, const std::optional<std::filesystem::path>& path);
/// The file from which `model` was read, and those of its external weights.
std::vector<std::filesystem::path> files_of_model(const ModelDef& model);
/// ".onnx", in lower case.
std::string extension_of(const std::filesystem::path& path);
void write_model_file(const ModelDef& model, const std::filesystem::path& path);

}  // namespace tercel
