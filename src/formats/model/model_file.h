// Choosing a model's format: by content to read, and by extension to write.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/mapped_file.h"
#include "graph/model_files.h"

namespace tercel {

/// `path` is where `content` came from, if `reading` opened it. That opens any external data too.
ModelDef read_model_file(const SharedBytes& content, const std::optional<std::filesystem::path>& path,
                         FileReading& reading);
/// ".onnx", in lower case.
std::string extension_of(const std::filesystem::path& path);
/// Returns the data file, if the model is too large to do without.
std::optional<std::filesystem::path> write_model_file(const ModelDef& model,
                                                      const std::filesystem::path& path);

}  // namespace tercel
