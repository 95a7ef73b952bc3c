// Writing keras-lite JSON.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "import/keras_lite/board_model.h"
#include "tercel/model.h"

namespace tercel {

/// Writes the layers of `board`, with the input shape, labels and normalisation of `model`, which is the same
/// network as ONNX. Returns warnings: what the firmware gets wrong, and what the board's script has to do.
std::vector<std::string> write_keras_lite(const BoardModel& board, const Model& model,
                                          const std::filesystem::path& path);

}  // namespace tercel
