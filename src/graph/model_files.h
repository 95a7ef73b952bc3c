// The files that a model was read from.
#pragma once

#include <filesystem>
#include <vector>

#include "graph/graph.h"

namespace tercel {

/// See `Model::files`.
std::vector<std::filesystem::path> files_of_model(const ModelDef& model);

/// Throws if saving the model as `path` would replace one of them, other than its own file in its own format.
void refuse_to_replace_files_of(const ModelDef& model, const std::filesystem::path& path);

}  // namespace tercel
