// Tensors whose elements lie in files beside the model.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "graph/graph.h"
#include "tensor/file_bytes.h"

namespace tercel {

/// Reads every external tensor in place from its file beside the model, mapping each file once, and notes
/// the files in the model's source. A model that came from bytes has no path, and so can have no such tensor.
void load_external_data(ModelDef& model, const std::optional<std::filesystem::path>& model_path);

/// Writes the large tensors to `sink`, and leaves in their place references to the file `location`.
void store_external_data(ModelDef& model, const std::string& location, ByteSink sink);

}  // namespace tercel
