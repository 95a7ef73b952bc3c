// Tensors whose elements lie in files beside the model.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "graph/graph.h"
#include "tensor/file_bytes.h"

namespace tercel {

/// Reads every external tensor in place from its file beside the model, opening each file once.
/// A model that came from bytes has no path, and so can have no such tensor.
void load_external_data(ModelDef& model, const std::optional<std::filesystem::path>& model_path,
                        FileReading& reading);

/// The files that a model names, relative to its folder, before its external data is loaded.
std::set<std::filesystem::path> external_locations(ModelDef model);

/// Takes the tensors that may decide where memory is read or written out of mapped files, in which they could
/// change between a check and a use.
void copy_sizes_and_indices(ModelDef& model);

/// Writes the large tensors to `sink`, and leaves in their place references to the file `location`.
void store_external_data(ModelDef& model, const std::string& location, ByteSink sink);

}  // namespace tercel
