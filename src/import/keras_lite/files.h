// From files to and from keras-lite's structures.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "base/mapped_file.h"
#include "import/keras_lite/board_model.h"
#include "tercel/model.h"

namespace tercel {

/// The model with its stored normalisation and labels applied. Nothing if `content` is not JSON. `files`
/// are what that came from.
std::optional<Model> import_keras_lite(std::span<const std::byte> content, const std::string& name,
                                       const InputFiles& files = {});

/// From a Keras or keras-lite file. Errors start with `name`.
BoardModel read_board_model(const std::filesystem::path& path, const std::string& name);

}  // namespace tercel
