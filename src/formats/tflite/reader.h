#pragma once

#include "formats/tflite/model.h"

namespace tercel {

bool is_tflite(std::span<const std::byte> bytes);

/// `bytes` must be aligned to 8, and outlive the result.
TfliteModel read_tflite(std::span<const std::byte> bytes);

}  // namespace tercel
