#pragma once

#include "formats/tflite/model.h"

namespace tercel {

/// Reads the FlatBuffer that a model calls TFLITE_METADATA. Its labels are in a zip archive at the end of
/// `file`.
TfliteMetadata read_tflite_metadata(std::span<const std::byte> metadata, std::span<const std::byte> file);

}  // namespace tercel
