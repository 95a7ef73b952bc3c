// keras-lite JSON, in the dialects of the Python exporter and of the Arduino kit.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "formats/keras/layer.h"
#include "formats/model/normalization.h"

namespace tercel {

struct KerasLiteFile {
  KerasModel model;
  /// Stored beside the layers, and not part of `model`.
  Normalization normalization;
  std::vector<std::string> labels;
};

/// Errors start with `name`.
KerasLiteFile read_keras_lite(std::span<const std::byte> bytes, const std::string& name);

}  // namespace tercel
