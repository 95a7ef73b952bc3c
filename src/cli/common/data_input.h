#pragma once

#include <filesystem>
#include <span>

#include "cli/common/inputs.h"

namespace tercel {

/// Text, pictures or sound, in some files or in one folder, as the runs that the inputs `specs` of the model
/// need for them. Lines of text share a run if they can. Several inputs each take a column.
void read_data_input(std::span<const std::filesystem::path> paths, const Model& model,
                     const std::vector<ValueSpec>& specs, const DataOptions& options, TakeRun take);

}  // namespace tercel
