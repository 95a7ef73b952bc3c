#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "tercel/model.h"

namespace tercel {

/// Like `Model::load`, but also reads Keras and .tflite models. These two are in the library
/// `tercel::toolkit`. The format is told by the content.
TERCEL_API Model import_model(const std::filesystem::path& path);
/// Like `Model::from_bytes`, so `bytes` must outlive the model.
TERCEL_API Model import_model(std::span<const std::byte> bytes);

}  // namespace tercel
