// Keras's model files: .h5, .hdf5 and .keras. Nothing in them is executed.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "formats/keras/layer.h"

namespace tercel {

/// Nothing if `content` is of another format. The weights are copies, of float32 or float64. Errors do not
/// name the file.
std::optional<KerasModel> read_keras_model(std::span<const std::byte> content);

/// The same for a folder that holds an unzipped .keras file. Nothing if `path` is not one.
std::optional<KerasModel> read_keras_folder(const std::filesystem::path& path);
/// The files that are read from such a folder.
std::vector<std::filesystem::path> files_of_keras_folder(const std::filesystem::path& path);

}  // namespace tercel
